"""Body composition with the shipped models, on a drawn body and on real scans."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

import numpy as np
import pytest

from qcnode import analyses
from qcnode.analyses.site import Site
from qcnode.domain.results import Fault
from qcnode.domain.series import Series
from qcnode.domain.stack import Volume
from qcnode.domain.vocabulary import Contrast, Quantity, Verdict
from qcnode.simulation.samples import dixon, head, made_up
from qcnode.simulation.scanner import IN_OPPOSED, WATER_FAT, Protocol
from tests.support.images import read_series

TRUNK = {"visceral_fat", "abdominal_subcutaneous_fat", "liver_fat"}
COARSE = Protocol(channels=WATER_FAT, pixel_mm=3.2, slice_mm=8, station_mm=600)


def conclude(series, models):
    return analyses.conclude(
        series, [analyses.analyse_series(one, Site(models)) for one in series], Site(models)
    )


@pytest.fixture
def measure(models):
    def measure(stacks, subject=None, patient_ids=("one",)):
        series = Series(
            uid="all",
            subject=subject or made_up("body"),
            patient_ids=frozenset(patient_ids),
            stacks=tuple(replace(stack, series_uid="all") for stack in stacks),
        )
        return conclude([series], models)

    return measure


@pytest.fixture(scope="module")
def trunk():
    return dixon(replace(COARSE, range_mm=(480, 1000)), seed=3)[0]


def values(report):
    return {one.name: one.value for one in report.measurements}


def faults(report):
    return {finding.code for series in report.series for finding in series.findings}


def swapped(water, fat):
    return [replace(water, volumes=fat.volumes), replace(fat, volumes=water.volumes)]


def changed(stacks, **acquisition):
    return [replace(one, acquisition=replace(one.acquisition, **acquisition)) for one in stacks]


def test_a_whole_body_gives_six_right_values(measure, whole_body):
    stacks, truths = whole_body
    report = measure(stacks)
    assert values(report) == pytest.approx(truths, rel=0.07)
    assert all(one.lower < truths[one.quantity] < one.upper for one in report.measurements)
    assert not faults(report)


def test_without_legs_there_are_no_totals_and_no_flag(measure, trunk, whole_body):
    report = measure(trunk)
    assert values(report) == pytest.approx({name: whole_body[1][name] for name in TRUNK}, rel=0.07)
    assert report.verdict is Verdict.PASSED


def test_legs_without_a_hip_are_not_taken_for_thighs(measure):
    assert not values(measure(dixon(replace(COARSE, range_mm=(0, 400)), seed=3)[0]))


def test_part_of_the_range_goes_under_another_name(measure):
    report = measure(dixon(replace(COARSE, range_mm=(720, 960)), seed=3)[0])
    assert set(values(report)) == {
        "visceral_fat_in_view",
        "abdominal_subcutaneous_fat_in_view",
        "liver_fat",
    }
    assert 100 < report.measurements[0].length_mm <= 240
    assert (faults(report), report.verdict) == ({Fault.INCOMPLETE_COVERAGE}, Verdict.PASSED)


def test_cut_flanks_go_under_another_name(measure):
    report = measure(dixon(replace(COARSE, range_mm=(480, 1000), width_mm=280), seed=3)[0])
    assert "abdominal_subcutaneous_fat_in_view" in values(report)


def test_a_swap_spoils_no_published_value(measure, whole_body):
    stacks = whole_body[0]
    report = measure([*stacks[:6], *swapped(*stacks[6:])])
    assert Fault.FAT_WATER_SWAP in faults(report)
    assert set(values(report)) == TRUNK
    assert {one.reason for one in report.withheld} == {Fault.FAT_WATER_SWAP}


def test_a_wholly_swapped_study_gives_nothing(measure, trunk):
    report = measure(swapped(*trunk))
    assert Fault.FAT_WATER_SWAP in faults(report)
    assert not values(report)


def test_a_missing_station_withholds_what_spans_it(measure, whole_body):
    report = measure(whole_body[0][:4] + whole_body[0][6:])
    assert set(values(report)) == {"liver_fat"}
    assert report.verdict is Verdict.FLAGGED


def test_a_repeated_station_replaces_the_earlier(measure, trunk):
    earlier = [
        replace(one, acquired=one.acquired - timedelta(minutes=5)) for one in swapped(*trunk)
    ]
    assert values(measure(trunk + earlier)) == values(measure(trunk))


def test_a_coronal_acquisition_gives_the_same(measure, trunk):
    def coronal(stack):
        voxels, geometry = stack.volumes[0].load().swapaxes(0, 1)[:, ::-1], stack.geometry
        left, front, top = geometry.corners_mm[-1]
        corners = tuple((left, front + 3.2 * row, top) for row in range(geometry.rows))
        turned = replace(
            geometry,
            rows=voxels.shape[1],
            spacing_mm=(8, 3.2, 3.2),
            along_column=(0, 0, -1),
            corners_mm=corners,
        )
        return replace(
            stack,
            geometry=turned,
            volumes=(Volume(slices=tuple(partial(np.asarray, one) for one in voxels)),),
        )

    assert values(measure(list(map(coronal, trunk)))) == pytest.approx(
        values(measure(trunk)), rel=0.02
    )


def test_magnitude_echoes_give_liver_fat_alone(measure):
    stacks = dixon(replace(COARSE, range_mm=(720, 960), channels=IN_OPPOSED), seed=3)[0]
    assert values(measure(stacks)) == pytest.approx({"liver_fat": 12}, abs=0.5)
    late_opposed = measure([stacks[0], *changed(stacks[1:], echo_ms=7.1)])
    assert late_opposed.measurements[0].uncertain
    assert Fault.UNCERTAIN_MEASUREMENT in faults(late_opposed)


def test_contrast_withholds_liver_fat(measure, trunk):
    report = measure(changed(trunk, contrast_agent=True))
    assert [one.quantity for one in report.withheld] == [Quantity.LIVER_FAT]


def test_children_and_mixed_patients_are_not_measured(measure, trunk):
    child = measure(trunk, replace(made_up("child"), birth_date="20160101"))
    assert (values(child), faults(child)) == ({}, {Fault.NOT_MEASURED})
    mixed = measure(trunk, patient_ids=("one", "another"))
    assert (values(mixed), faults(mixed)) == ({}, {Fault.MIXED_PATIENTS})


def test_a_head_is_not_measured(measure):
    stack = head(slices=tuple(range(50)))
    report = measure(
        [*changed([stack], dixon=Contrast.DIXON_W), *changed([stack], dixon=Contrast.DIXON_F)]
    )
    assert not values(report)
    assert Fault.NOT_MEASURED in faults(report)


@pytest.mark.parametrize(
    ("case", "in_region"), [("ge_abdomen_in_opposed", 8.2), ("philips_abdomen_in_opposed", -0.7)]
)
def test_real_liver_fat_agrees_with_a_region_in_the_liver(cases, models, case, in_region):
    report = conclude(read_series(cases / case), models)
    assert values(report) == pytest.approx({"liver_fat": in_region}, abs=2)
