"""Results as the tables keep them, and back."""

import io
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from PIL import Image
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from qcnode.domain.report import Report, Review
from qcnode.domain.results import Measurement, ModelVersion, SeriesResult, Withheld
from qcnode.domain.series import Series, Subject
from qcnode.reports.thumbnails import middle_slice
from qcnode.store.tables import LookRow, ReportRow, SeriesRow

_THUMBNAIL_PX = 160
_DIRECTIONS = 6
_RESULT, _MEASUREMENT = TypeAdapter(SeriesResult), TypeAdapter(Measurement)
_WITHHELD, _REVIEW = TypeAdapter(Withheld), TypeAdapter(Review)


def dump_result(result: SeriesResult) -> dict[str, Any]:
    stored: dict[str, Any] = to_jsonable_python(replace(result, embedding=None))
    return stored


def stored_result(row: SeriesRow) -> SeriesResult:
    return _RESULT.validate_python(row.result)


def stored_report(row: ReportRow) -> Report:
    """As the analyses made it, without its review, evidence and figures."""
    content = row.content
    return Report(
        subject=Subject(**content["subject"]),
        series=tuple(map(_RESULT.validate_python, content["series"])),
        measurements=tuple(map(_MEASUREMENT.validate_python, content["measurements"])),
        withheld=tuple(map(_WITHHELD.validate_python, content["withheld"])),
        models=tuple(ModelVersion(**one) for one in content["models"]),
    )


def stored_review(row: ReportRow) -> Review | None:
    return _REVIEW.validate_python(row.review) if row.review else None


def look_of(row: SeriesRow, series: Series, result: SeriesResult) -> LookRow:
    picture, embedding = (
        middle_slice(series.stacks[result.telling_stack], _THUMBNAIL_PX),
        result.embedding,
    )
    jpeg = io.BytesIO()
    if picture is not None:
        Image.fromarray(picture).save(jpeg, "JPEG", quality=80)
    return LookRow(
        series_id=row.id,
        thumbnail=jpeg.getvalue() or None,
        encoder=embedding.encoder if embedding else "",
        embedding=embedding and np.asarray(embedding.values, "<f2").tobytes(),
    )


def series_indicators(result: SeriesResult) -> dict[str, Any]:
    """What depends on a model carries its version, so that an update is never taken for drift."""
    values = (
        {key: one for key, one in asdict(result.quality).items() if one is not None}
        if result.quality
        else {}
    )
    if (stack := result.stacks[0]).anatomy.confidence:
        values[f"confidence@{result.models[0].version}"] = (
            stack.anatomy.confidence + stack.contrast.confidence
        ) / 2
    if embedding := result.embedding:
        # The same few random directions each time. RandomState's stream is fixed for good.
        directions = np.random.RandomState(0).standard_normal((_DIRECTIONS, len(embedding.values)))
        along = directions @ embedding.values / np.linalg.norm(embedding.values)
        values |= {
            f"embedding_{i + 1}@{embedding.encoder}": round(one, 4)
            for i, one in enumerate(along.tolist())
        }
    return {"values": values, "parameters": result.parameters or {}}


def report_indicators(report: Report) -> Iterator[tuple[str, float]]:
    version = "+".join(model.version for model in report.models[1:])
    yield from report.indicators.items()
    for one in report.measurements:
        if one.length_mm is None:
            yield f"{one.name}@{version}", one.value
            yield f"{one.name}_sd@{version}", one.sd
