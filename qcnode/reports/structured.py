"""A report as a TID 1500 Structured Report, with one TID 1501 group for each thing it states."""

from collections.abc import Iterator, Sequence

from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.sr.codedict import codes as standard
from pydicom.sr.coding import Code

from qcnode import __version__
from qcnode.domain.identity import PRODUCT, derived_uid
from qcnode.domain.report import Report, Review
from qcnode.domain.results import Measurement, ModelVersion, SeriesResult
from qcnode.domain.series import Reference
from qcnode.domain.vocabulary import Verdict
from qcnode.reports import codes
from qcnode.reports.envelope import (
    Edition,
    Shelf,
    address,
    cite,
    identity,
    item,
    printable,
    stand_in,
)

SHELF = Shelf("qcnode QC report", 9901)
_CAVEAT = "Automatic quality control by a research tool. Not for diagnosis."
_CONTAINS = sr.RelationshipTypeValues.CONTAINS

Group = sr.MeasurementsAndQualitativeEvaluations


def structured_report(report: Report, edition: Edition) -> Dataset:
    names = identity(report, edition, SHELF)
    groups = list(_Groups(report, edition))
    for index, group in enumerate(groups):
        group[0].ObservationUID = derived_uid(names["sop_instance_uid"], index)
    device = sr.DeviceObserverIdentifyingAttributes(
        uid=edition.device_uid, name=PRODUCT, manufacturer_name=PRODUCT
    )
    content = sr.MeasurementReport(
        observation_context=sr.ObservationContext(
            observer_device_context=sr.ObserverContext(standard.DCM.Device, device)
        ),
        procedure_reported=codes.MRI,
        imaging_measurements=groups[:1],
        title=standard.DCM.ImagingMeasurementReport,
    )
    document = sr.Comprehensive3DSR(
        evidence=[stand_in(report.images[0], report)],
        content=content[0],
        is_complete=True,
        record_evidence=False,
        coding_schemes=[
            CodingSchemeIdentificationItem(
                codes.SCHEME, name="qcnode", responsible_organization=PRODUCT
            )
        ],
        **names,
    )
    # The other groups join only now, as the constructor would copy and parse each of them twice.
    document.ContentSequence[-1].ContentSequence.extend(group[0] for group in groups[1:])
    address(document, report.subject, edition)
    if review := report.review:
        document.VerificationFlag, document.PreliminaryFlag = "VERIFIED", "FINAL"
        document.VerifyingObserverSequence = [
            item(
                VerifyingObserverName=review.reviewer + "^" * ("^" not in review.reviewer),
                VerifyingObserverIdentificationCodeSequence=[],
                VerifyingOrganization=review.organization,
                VerificationDateTime=f"{review.at:%Y%m%d%H%M%S%z}",
            )
        ]
    study_uid = report.subject.study_uid
    document.CurrentRequestedProcedureEvidenceSequence = cite(study_uid, report.images)
    if edition.supersedes:
        document.PredecessorDocumentsSequence = cite(study_uid, edition.supersedes)
    return document


class _Groups:
    def __init__(self, report: Report, edition: Edition) -> None:
        self._report, self._edition = report, edition
        self._images = _first_images(report)
        of_series = {model for series in report.series for model in series.models}
        self._measuring = [model for model in report.models if model not in of_series]

    def __iter__(self) -> Iterator[Group]:
        report = self._report
        yield self._group(
            report.title,
            codes.REPORT,
            evaluations=_verdict(report.verdict),
            texts={codes.COMMENT: f"Revision {self._edition.revision}. {_CAVEAT}"},
        )
        if report.review:
            yield self._review(report.review)
        for series in report.series:
            yield from self._findings(series)
        for measurement in report.measurements:
            yield self._measurement(measurement)
        for withheld in report.withheld:
            yield self._group(
                withheld.quantity.label,
                codes.QUANTITIES[withheld.quantity][0],
                evaluations={codes.WITHHELD_BECAUSE: codes.FAULTS[withheld.reason]},
                models=self._measuring,
            )
        for series in report.series:
            yield from self._stacks(series)

    def _review(self, review: Review) -> Group:
        evaluations = {codes.FAULT_CONFIRMED: codes.YES if review.faulty else codes.NO}
        for head, label in (("anatomy", review.anatomy), ("contrast", review.contrast)):
            if label:
                evaluations[codes.CORRECTED[head]] = codes.LABELS[label]
        series = next(one for one in self._report.series if one.series_uid == review.series_uid)
        texts = {codes.COMMENT: review.comment} if review.comment else {}
        return self._group(
            "Review", codes.REVIEW, evaluations=evaluations, texts=texts, series=series
        )

    def _findings(self, series: SeriesResult) -> Iterator[Group]:
        for finding in series.findings:
            yield self._group(
                f"{series.title}: {finding.code.label}",
                codes.FAULTS[finding.code],
                evaluations={codes.SEVERITY: codes.SEVERITIES[finding.severity]},
                texts={codes.COMMENT: finding.message},
                series=series,
            )

    def _stacks(self, series: SeriesResult) -> Iterator[Group]:
        for number, stack in enumerate(series.stacks, 1):
            evaluations, numbers = _verdict(series.verdict), {}
            for head, prediction in (("anatomy", stack.anatomy), ("contrast", stack.contrast)):
                by_header, by_pixels, certainty = codes.PREDICTION[head]
                if prediction.header:
                    evaluations[by_header] = codes.LABELS[prediction.header]
                evaluations[by_pixels] = codes.LABELS[prediction.predicted]
                numbers[certainty] = (round(100 * prediction.confidence, 2), codes.PERCENT)
            yield self._group(
                series.title + (f", stack {number}" if len(series.stacks) > 1 else ""),
                codes.STACK,
                numbers=numbers,
                evaluations=evaluations,
                models=series.models,
                series=series,
            )

    def _measurement(self, measurement: Measurement) -> Group:
        tissue, measured = codes.QUANTITIES[measurement.quantity]
        unit = codes.UNITS[measurement.quantity.unit]
        numbers = {
            measured: (measurement.value, unit),
            codes.STANDARD_DEVIATION: (measurement.sd, unit),
            codes.LOWER_LIMIT: (measurement.lower, unit),
            codes.UPPER_LIMIT: (measurement.upper, unit),
        }
        if measurement.length_mm is not None:
            numbers[codes.LENGTH_IN_VIEW] = (measurement.length_mm, codes.MILLIMETRE)
        if measurement.per_height_squared is not None:
            numbers[codes.INDEX] = (measurement.per_height_squared, codes.LITRES_PER_M2)
        texts = {codes.CALIBRATED_ON: measurement.calibrated_on, codes.METHOD: measurement.method}
        return self._group(
            measurement.label,
            tissue,
            numbers=numbers,
            evaluations={
                codes.UNCERTAIN: codes.YES if measurement.uncertain else codes.NO,
                codes.WHOLE_RANGE: codes.YES if measurement.length_mm is None else codes.NO,
            },
            texts={code: text for code, text in texts.items() if text},
            models=self._measuring,
        )

    def _group(
        self,
        name: str,
        about: Code,
        *,
        evaluations: dict[Code, Code],
        numbers: dict[Code, tuple[float, Code]] | None = None,
        texts: dict[Code, str] | None = None,
        models: Sequence[ModelVersion] = (),
        series: SeriesResult | None = None,
    ) -> Group:
        # A group keeps its tracking UID through the revisions of its report.
        tracked = derived_uid(self._report.subject.study_uid, series and series.series_uid, name)
        image = self._images.get(series.series_uid) if series else None
        group = Group(
            tracking_identifier=sr.TrackingIdentifier(uid=tracked, identifier=printable(name)),
            finding_type=about,
            algorithm_id=sr.AlgorithmIdentification(
                name=", ".join(model.name for model in models) or PRODUCT,
                version=", ".join(model.version for model in models) or __version__,
            ),
            measurements=[
                sr.Measurement(code, float(value), unit)
                for code, (value, unit) in (numbers or {}).items()
            ],
            qualitative_evaluations=[
                sr.QualitativeEvaluation(*pair) for pair in evaluations.items()
            ],
            source_images=[sr.SourceImageForMeasurementGroup(image.class_uid, image.instance_uid)]
            if image
            else None,
        )
        for code, text in (texts or {}).items():
            group[0].ContentSequence.append(sr.TextContentItem(code, printable(text), _CONTAINS))
        return group


def _verdict(verdict: Verdict) -> dict[Code, Code]:
    return {
        codes.VERDICT: codes.VERDICT_WORDS[verdict],
        codes.QUALITY_ASSESSMENT: codes.VERDICTS[verdict],
    }


def _first_images(report: Report) -> dict[str, Reference]:
    """One image stands for each series in the content. The evidence lists them all."""
    return {image.series_uid: image for image in reversed(report.images)}
