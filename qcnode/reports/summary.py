"""A report as one picture: the verdict first, then why, then the numbers."""

from collections.abc import Sequence
from dataclasses import replace

import highdicom as hd
import numpy as np
from PIL.Image import Image
from pydicom import Dataset

from qcnode import __version__
from qcnode.domain.report import Report, Review
from qcnode.domain.results import Figure, Finding, SeriesResult, StackResult
from qcnode.domain.vocabulary import UNKNOWN, Severity, Verdict
from qcnode.reports.envelope import Edition, Shelf, address, identity, printable
from qcnode.reports.page import BACKGROUND, MUTED, PANEL, TEXT, Box, Page, can_show

SHELF = Shelf("qcnode QC summary", 9902)
_WIDTH, _HEIGHT = 1280, 860
_MARGIN, _TOP, _BOTTOM = 32, 116, 770
_COLUMN = 660
_RIGHT = _MARGIN + _COLUMN
_ROW = 40
_AMBER, _GREEN = (255, 190, 60), (90, 210, 150)


def summary_capture(report: Report, edition: Edition) -> Dataset:
    capture = hd.sc.SCImage(
        np.asarray(draw_summary(report, edition)),
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        study_instance_uid=edition.device_uid,  # until `address`: highdicom refuses odd ones
        **identity(report, edition, SHELF),
    )
    address(capture, report.subject, edition)
    capture.ConversionType = "SYN"
    capture.PatientOrientation, capture.Laterality = [], ""
    capture.BurnedInAnnotation = "NO"  # by DICOM's meaning: nothing in it identifies the patient
    capture.ImageComments = printable(
        f"{report.verdict.capitalize()}: {report.title}, revision {edition.revision}"
    )
    return capture


def draw_summary(report: Report, edition: Edition) -> Image:
    page = Page(_WIDTH, _HEIGHT)
    _banner(page, report)
    single = (
        report.series[0].stacks[:3] if len(report.series) == 1 and not report.measurements else ()
    )
    rows = len(report.measurements) + len(report.withheld)
    tables = (rows + 1.6) * _ROW * bool(rows) + (2 * len(single) + 1.6) * _ROW * bool(single)

    findings = sorted(
        ((series, finding) for series in report.series for finding in series.findings),
        key=lambda pair: -pair[1].gravity,
    )
    y = _review(page, report.review) if report.review else _TOP
    if report.review and not report.review.faulty:
        findings = [(series, replace(one, severity=Severity.INFO)) for series, one in findings]
    y = _findings(page, findings, y, int(_BOTTOM - tables), name_series=len(report.series) > 1)
    if rows:
        y = _measurements(page, report, y)
    if single:
        _predictions(page, single, y)
    _figures(page, report.figures, (_RIGHT + _MARGIN, _TOP, _WIDTH - _MARGIN, _BOTTOM))
    _footer(page, report, edition)
    return page.image


def _review(page: Page, review: Review) -> int:
    said = "Fault confirmed" if review.faulty else "Reviewed: no fault"
    page.line(_MARGIN, _TOP + 24, said, 24, _AMBER if review.faulty else _GREEN, bold=True)
    labels = " ".join(filter(None, [review.anatomy, review.contrast]))
    # The comment stays in the SR: free text could name the patient.
    remarks = [f"It shows: {labels}."] * bool(labels) + ["See the report for a comment."] * bool(
        review.comment
    )
    page.line(_MARGIN, _TOP + 54, " ".join(remarks), 19, width=_COLUMN)
    return _TOP + 48 + 28 * bool(remarks)


def _banner(page: Page, report: Report) -> None:
    flagged = report.verdict is Verdict.FLAGGED
    page.fill((0, 0, _WIDTH, 88), PANEL)
    page.fill((0, 0, 284, 88), _AMBER if flagged else _GREEN)
    page.line(_MARGIN, 57, "▲ FLAGGED" if flagged else "✓ PASSED", 35, BACKGROUND, bold=True)
    page.line(310, 42, printable(report.title), 27, bold=True, width=_WIDTH - 310 - _MARGIN)
    study = printable(report.subject.study_description)
    page.line(
        310,
        72,
        " · ".join(["MRI quality control", *[study] * bool(study and can_show(study))]),
        18,
        MUTED,
        width=_WIDTH - 310 - _MARGIN,
    )


def _findings(
    page: Page,
    findings: Sequence[tuple[SeriesResult, Finding]],
    y: int,
    bottom: int,
    *,
    name_series: bool,
) -> int:
    if not findings:
        page.line(_MARGIN, y + 24, "The checks found nothing", 24, bold=True)
        return y + 56
    for shown, (series, finding) in enumerate(findings):
        lines = page.wrap(printable(finding.message), 19, _COLUMN - 20)[:4]
        height = 34 + 26 * len(lines)
        if y + height + 30 * (shown < len(findings) - 1) > bottom:
            page.line(
                _MARGIN, y + 16, f"{len(findings) - shown} more in the structured report", 18, MUTED
            )
            return y + 36
        serious = finding.severity is not Severity.INFO
        page.fill((_MARGIN, y, _MARGIN + 5, y + height), _AMBER if serious else MUTED)
        heading = f"▲ {finding.code.label}" if serious else f"Note: {finding.code.label.lower()}"
        used = page.line(
            _MARGIN + 20,
            y + 23,
            heading,
            23 if serious else 19,
            _AMBER if serious else MUTED,
            bold=True,
        )
        if name_series:
            page.line(
                _MARGIN + 36 + used,
                y + 23,
                printable(series.title),
                17,
                MUTED,
                width=_COLUMN - 36 - used,
            )
        for index, line in enumerate(lines):
            page.line(
                _MARGIN + 20,
                y + 53 + 26 * index,
                line,
                19,
                TEXT if serious else MUTED,
                width=_COLUMN - 20,
            )
        y += height + 20
    return y


def _heading(page: Page, y: int, columns: dict[int, str]) -> int:
    page.fill((_MARGIN, y + 4, _RIGHT, y + 38), PANEL, radius=4)
    for x, text in columns.items():
        page.line(x, y + 28, text, 17, MUTED)
    return y + 32 + _ROW


def _measurements(page: Page, report: Report, y: int) -> int:
    right = 500 - 60 * any(one.method for one in report.measurements)  # flow has a long unit
    y = _heading(page, y, {_MARGIN + 12: "Measurement", right - 48: "Value", 566: "95% interval"})
    for one in report.measurements:
        colour = _AMBER if one.uncertain else TEXT
        label = "▲ " * one.uncertain + one.label.replace(
            "Abdominal s", "Abd. s" if one.length_mm else "Abdominal s"
        )
        page.line(_MARGIN + 12, y, label, 20, colour, width=right - 100)
        page.line(right, y, one.quantity.shown(one.value), 25, colour, bold=True, right=True)
        page.line(right + 7, y, one.quantity.unit, 16 if one.method else 19, colour)
        page.line(566, y, one.interval, 19, MUTED)
        y += _ROW
    for withheld in report.withheld:
        page.line(_MARGIN + 12, y, withheld.quantity.label, 20, MUTED, width=370)
        page.line(
            400, y, f"withheld: {withheld.reason.label.lower()}", 18, MUTED, width=_RIGHT - 400
        )
        y += _ROW
    for method in {one.method for one in report.measurements if one.method}:
        page.line(_MARGIN + 12, y - 6, f"Quantified as {method}", 17, MUTED, width=_COLUMN)
    return y - 16


def _predictions(page: Page, stacks: Sequence[StackResult], y: int) -> None:
    y = _heading(page, y, {240: "Header says", 420: "Pixels show", 600: "Certainty"})
    for number, stack in enumerate(stacks, 1):
        for head, one in (("Anatomy", stack.anatomy), ("Contrast", stack.contrast)):
            colour = _AMBER if one.mismatch else TEXT
            name = "▲ " * one.mismatch + head + f" {number}" * (len(stacks) > 1)
            page.line(_MARGIN + 12, y, name, 21, colour)
            page.line(
                240,
                y,
                one.header or "nothing",
                22,
                colour if one.header else MUTED,
                bold=one.mismatch,
            )
            page.line(420, y, one.predicted, 22, colour, bold=one.mismatch)
            if one.predicted != UNKNOWN:
                page.line(_RIGHT - 14, y, f"{min(one.confidence, 0.99):.0%}", 21, MUTED, right=True)
            y += _ROW


def _figures(page: Page, figures: Sequence[Figure], box: Box) -> None:
    """The first is the largest. The others go beside it if it is tall, and else below."""
    if not figures:
        return
    left, top, right, bottom = box
    legend = {name: colour for figure in figures for name, colour in figure.legend.items()}
    bottom -= 28 * ((len(legend) + 1) // 2) + 6 * bool(legend)
    for index, (name, colour) in enumerate(legend.items()):
        x, y = left + index % 2 * 240, bottom + 30 + index // 2 * 28
        page.fill((x, y - 15, x + 16, y + 1), colour, radius=3)
        page.line(x + 24, y, name, 17, MUTED)

    others = len(figures[1:3])
    boxes: list[Box] = [(left, top, right, bottom)]
    if others and figures[0].pixels.shape[0] > 1.5 * figures[0].pixels.shape[1]:
        split, step = (left + right) // 2, (bottom - top + 8) // others
        boxes = [(left, top, split - 4, bottom)]
        boxes += [
            (split + 4, top + i * step, right, top + (i + 1) * step - 8) for i in range(others)
        ]
    elif others:
        split, step = top + (bottom - top) * 3 // 5, (right - left + 8) // others
        boxes = [(left, top, right, split - 4)]
        boxes += [
            (left + i * step, split + 4, left + (i + 1) * step - 8, bottom) for i in range(others)
        ]
    for figure, (x0, y0, x1, y1) in zip(figures, boxes, strict=False):
        page.fill((x0, y0, x1, y0 + 28), (0, 0, 0))
        page.picture(figure.pixels, (x0, y0 + 28, x1, y1))
        page.line(x0 + 8, y0 + 20, printable(figure.caption), 16, MUTED, width=x1 - x0 - 16)


def _footer(page: Page, report: Report, edition: Edition) -> None:
    page.fill((0, _BOTTOM + 18, _WIDTH, _HEIGHT), PANEL)
    used = page.line(_MARGIN, _BOTTOM + 48, "NOT FOR DIAGNOSIS", 20, bold=True)
    standing = (
        f"verified by {report.review.reviewer}" if report.review else "preliminary and unverified"
    )
    state = f"Revision {edition.revision}, {standing}."
    if sources := dict.fromkeys(one.calibrated_on for one in report.measurements):
        state += f" Intervals calibrated on {' and '.join(sources)}."
    page.line(_MARGIN + used + 18, _BOTTOM + 48, state, 18, width=_WIDTH - 2 * _MARGIN - used - 18)
    makers = [
        f"qcnode {__version__}",
        *(f"{model.name} {model.version}" for model in report.models),
    ]
    page.line(
        _MARGIN, _BOTTOM + 75, " · ".join([f"{edition.made_at:%Y-%m-%d %H:%M}", *makers]), 15, MUTED
    )
