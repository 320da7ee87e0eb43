"""A site whose scanner makes the slices of one source, and whose reviewer knows their labels."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import numpy as np
from PIL import Image

from qcnode.domain.grouping import grouped
from qcnode.domain.identity import derived_uid
from qcnode.domain.report import Review
from qcnode.domain.stack import Acquisition, Volume
from qcnode.pipeline.verdicts import give_verdict
from qcnode.simulation.dicom import write_study
from qcnode.simulation.samples import head, made_up
from qcnode.spreadsheets import read_table


def as_dicom(manifest, rows, folder, **header):
    """One series' slices, under a header that gives their labels unless it is told otherwise."""
    first, pictures = rows[0], []
    for row in rows:
        with Image.open(manifest.parent / row["file"]) as picture:
            pictures.append(np.asarray(picture.convert("F")))
    pictures = [one for one in pictures if one.shape == pictures[0].shape]
    header = {"body_part": first["anatomy"].upper(), "description": first["contrast"]} | header
    stack = head(Acquisition(**header), tuple(range(len(pictures))))
    stack = replace(
        stack,
        geometry=replace(stack.geometry, rows=pictures[0].shape[0], columns=pictures[0].shape[1]),
        volumes=(Volume(slices=tuple(partial(np.asarray, one) for one in pictures)),),
    )
    subject = replace(
        made_up(first["group"]), study_uid=derived_uid(first["group"], first["series_id"], header)
    )
    return write_study([stack], subject, folder / subject.study_uid), subject.study_uid


def send_source(pipeline, manifest, source, folder):
    """Gives each study's labels."""
    rows, labels = [row for row in read_table(manifest, {"file"}) if row["source"] == source], {}
    for series in grouped(rows, lambda row: (row["group"], row["series_id"])):
        paths, study_uid = as_dicom(manifest, series, folder)
        pipeline.receive(paths)
        labels[study_uid] = {name: series[0][name] or None for name in ("anatomy", "contrast")}
    pipeline.wait(5)
    return labels


def review_all(pipeline, labels):
    for row in [one for one in pipeline.rows() if one.result["study_uid"] in labels]:
        review = Review(
            reviewer="simulated",
            organization="none",
            at=datetime.now(UTC),
            series_uid=row.uid,
            faulty=False,
            **labels[row.result["study_uid"]],
        )
        give_verdict(pipeline.context, row.id, row.report_id, "simulated", review)
