"""A projection ensemble's targets, whatever they are, for a cohort on disk."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from qcnode.analyses.body.projections import estimate_targets
from qcnode.analyses.body.slabs import join
from qcnode.analyses.body.stations import choose, pair
from qcnode.domain.grouping import grouped
from qcnode.domain.series import Series
from qcnode.imaging.files import find_files
from qcnode.imaging.studies import opened, sort_files
from qcnode.inference.models import Model
from qcnode.uncertainty.calibration import Calibration


def predict_studies(model: Model, paths: Sequence[Path]) -> Iterator[dict[str, object]]:
    bundles = {one[0]: one for one in sort_files(find_files(paths))[1]}
    for source, files in (
        {path: sort_files(find_files([path]))[0] for path in paths} | bundles
    ).items():
        with opened(files) as (series, unreadable):
            for study in grouped(series, lambda one: one.subject.study_uid):
                yield {"source": str(source), **_predict(model, study)}
            if unreadable and not series and source in bundles:
                yield {"source": str(source), "problem": unreadable[0].reason}


def _predict(model: Model, study: Sequence[Series]) -> dict[str, object]:
    row: dict[str, object] = {"study_instance_uid": study[0].subject.study_uid, "problem": ""}
    stations = choose(pair(stack for one in study for stack in one.stacks))
    if not (stations and stations[0].separated):
        return row | {"problem": "it has no water and fat images"}
    for name, estimate in estimate_targets(model, join(stations)).items():
        calibration = Calibration(**model.description["calibration"][name])
        row[name] = float(f"{estimate.mean:.5g}")
        row[f"{name}_sd"] = float(f"{estimate.sd * calibration.scale:.3g}")
        row[f"{name}_uncertain"] = calibration.is_unusual(estimate)
    return row
