"""Files as real scanners wrote them."""

import json

import numpy as np
import pytest

from qcnode.domain.vocabulary import Plane
from tests.support.images import read_series
from tests.support.tools import QCNODE, run

# A single slice's spacing is SpacingBetweenSlices. For this case the table gives its thickness.
SLICE_SPACING = {"siemens_xa61_enh_3plane_localizer": 6}


def test_geometry_agrees_with_the_table(cases, expectations):
    assert len(expectations) == 56
    for row in expectations:
        series = read_series(cases / row["case"])
        stacks = [stack for one in series for stack in one.stacks]
        if row["case"].startswith("other_"):
            assert series and all(one.skipped_because for one in series), row["case"]
            continue
        shapes = {"x".join(map(str, stack.geometry.shape)) for stack in stacks}
        assert shapes == set(row["expected_rows_cols_slices"].split(";")), row["case"]
        assert sum(len(stack.volumes) for stack in stacks) == int(row["expected_volumes"]), row[
            "case"
        ]
        spacing = [float(one) for one in row["expected_spacing_mm"].split("x")]
        spacing[2] = SLICE_SPACING.get(row["case"], spacing[2])
        for stack in stacks:
            assert stack.geometry.spacing_mm == pytest.approx(spacing, rel=0.005), row["case"]
            assert stack.volumes[-1].slices[-1]().shape == stack.geometry.shape[:2], row["case"]
        assert any(one.seems_incomplete for one in series) == ("missing_slice" in row["case"])
        assert any(one.is_localizer for one in series) == ("localizer" in row["case"])


def test_every_transfer_syntax_gives_the_same_pixels(cases):
    reference, *others = (
        read_series(case)[0].stacks[0].volumes[0].load() for case in cases.glob("ts_*")
    )
    assert reference.any()
    assert [np.array_equal(reference, other) for other in others] == [True] * 4


def test_a_reversed_mosaic_has_its_vertex_at_the_top(cases):
    (stack,) = read_series(cases / "siemens_vd_mosaic_reversed")[0].stacks
    assert stack.geometry.plane is Plane.AXIAL
    voxels = stack.volumes[0].load()
    area = (voxels > voxels.mean()).sum(axis=(1, 2))[
        np.argsort([z for *_, z in stack.geometry.corners_mm])
    ]
    assert area[-1] < area[0] / 4


def test_a_damaged_jpeg_takes_nothing_with_it(cases, tmp_path):
    for index, path in enumerate(sorted((cases / "siemens_xa30_fragmented_jpeg").iterdir())):
        content = bytearray(path.read_bytes())
        if index == 4:
            start = content.rindex(b"\xff\xd8\xff")
            content[start + 2 : start + 60] = bytes(58)
        (tmp_path / path.name).write_bytes(content)
    (series,) = json.loads(run(*QCNODE, "check", tmp_path, "--json").stdout)["series"]
    assert series["stacks"][0]["anatomy"]["predicted"] != "unknown"
    assert "unreadable_image" in [finding["code"] for finding in series["findings"]]
