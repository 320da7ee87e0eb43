"""Measures the blood flow of each kidney's cortex on a study's ASL series."""

from collections.abc import Sequence

from qcnode.analyses.metadata.claims import read_claims
from qcnode.analyses.metadata.rules import load_rules
from qcnode.analyses.renal.recognition import LABELLED, Obstacle, choose, having
from qcnode.analyses.site import Site
from qcnode.domain.errors import UnreadableError
from qcnode.domain.results import Fault, Finding, SeriesResult, StudyOutcome, VoxelMap
from qcnode.domain.series import Series
from qcnode.domain.vocabulary import Anatomy, Plane, Severity


def is_renal(series: Series, site: Site) -> bool:
    stacks = [one for one in series.stacks if one.acquisition.asl_role]
    if not stacks or series.is_localizer:
        return False
    claim = read_claims(load_rules(site.checks.rules_file), stacks[0].acquisition).anatomy
    return Anatomy.ABDOMEN in claim.covers if claim else stacks[0].geometry.plane is Plane.CORONAL


def measure(series: Sequence[Series], results: Sequence[SeriesResult], site: Site) -> StudyOutcome:
    from qcnode.analyses.renal.outcome import measure_perfusion  # noqa: PLC0415 (SciPy is slow)

    stacks = [stack for one in series for stack in one.stacks]
    ours = {one.uid for one in series}
    seen = [stack.anatomy for one in results if one.series_uid in ours for stack in one.stacks]
    brain = all(one.predicted == Anatomy.BRAIN and not one.header for one in seen)
    if brain or not (labelled := having(stacks, *LABELLED)):
        return StudyOutcome()

    def nothing(fault: Fault, severity: Severity, why: object) -> StudyOutcome:
        finding = Finding(fault, severity, f"Renal perfusion was not measured: {why}.")
        return StudyOutcome(findings=((labelled[-1].series_uid, finding),))

    if len(frozenset().union(*(one.patient_ids for one in series))) > 1:
        return nothing(
            Fault.MIXED_PATIENTS, Severity.ERROR, "the images carry different patient IDs"
        )
    try:
        choice = choose(stacks, site.renal.protocols)
    except Obstacle as obstacle:
        return nothing(obstacle.fault, Severity.WARNING, obstacle)
    except UnreadableError as error:
        return nothing(Fault.UNREADABLE_IMAGE, Severity.ERROR, f"an image is damaged: {error}")

    model = site.models["renal"]
    perfusion = measure_perfusion(model, choice.examination)
    sources = next(one.images for one in series if one.uid == choice.m0.series_uid)
    return StudyOutcome(
        findings=tuple((choice.labelled.series_uid, one) for one in perfusion.findings),
        measurements=tuple(perfusion.measurements),
        withheld=tuple(perfusion.withheld),
        models=(model.version,),
        figures=perfusion.figures,
        maps=tuple(
            VoxelMap(
                kind=kind,
                image=image,
                frame_of_reference=choice.m0.frame_of_reference,
                sources=sources,
                model=model.version,
            )
            for kind, image in perfusion.maps.items()
        ),
    )
