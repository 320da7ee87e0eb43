"""Zips, NIfTI pairs and tables, and a site's own references."""

import csv
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from qcnode.cli import app
from qcnode.domain.errors import QcnodeError
from qcnode.domain.grid import CORONAL, Grid, Image
from qcnode.imaging.nifti import write_nifti
from qcnode.simulation.dicom import write_study
from qcnode.simulation.samples import dixon, made_up
from qcnode.simulation.scanner import IN_OPPOSED, WATER_FAT, Protocol
from qcnode.spreadsheets import read_table
from tests.support.images import edit
from tests.support.tools import QCNODE, needs_torch, run

TRUNK = Protocol(channels=WATER_FAT, pixel_mm=4, slice_mm=8, station_mm=600, range_mm=(480, 1000))


@pytest.fixture(scope="module")
def trunk():
    return dixon(TRUNK, seed=3)


def write_pair(stacks, folder, name, words=("water", "fat")):
    for stack, word in zip(stacks, words, strict=True):
        image = Image(stack.volumes[0].load(), Grid.of(stack.geometry)).turned(CORONAL)
        write_nifti(image, folder / f"{name}_{word}.nii")


def qcnode(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_dicom_a_zip_and_a_nifti_pair_give_the_same_row(trunk, tmp_path):
    (cohort := tmp_path / "cohort").mkdir()
    edit(write_study(trunk[0], replace(made_up("a"), height="180"), cohort / "a"), PatientID="=1+1")
    with zipfile.ZipFile(cohort / "1234567_20201_2_0.zip", "w") as archive:
        archive.writestr("manifest.csv", "filename\n")
        for path in write_study(trunk[0], made_up("b"), tmp_path / "b"):
            archive.write(path, path.name)
    write_pair(trunk[0], cohort, "c", ("W", "F"))
    (cohort / "broken.zip").write_bytes(b"PK")
    done = run(
        *QCNODE,
        "check",
        cohort,
        "--json",
        "--csv",
        tmp_path / "table.csv",
        "--out",
        tmp_path / "out",
    )
    assert [one["path"].rpartition("/")[2] for one in json.loads(done.stdout)["unreadable"]] == [
        "manifest.csv",
        "broken.zip",
    ]
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines()))
    volumes = [float(row["visceral_fat"]) for row in rows]
    assert volumes == pytest.approx([volumes[0]] * 3, rel=0.01)
    assert volumes[0] == pytest.approx(trunk[1]["visceral_fat"], rel=0.1)
    assert float(rows[0]["visceral_fat_per_height_squared"]) == pytest.approx(
        volumes[0] / 1.8**2, abs=1e-3
    )
    assert (rows[0]["patient_id"], rows[1]["visceral_fat_per_height_squared"]) == ("'=1+1", "")
    assert len(list(tmp_path.glob("out/report-*"))) == 2


def test_two_echoes_in_series_of_their_own_give_liver_fat(tmp_path):
    stacks = dixon(replace(TRUNK, channels=IN_OPPOSED), seed=3)[0]
    plain = [
        replace(
            one, acquisition=replace(one.acquisition, dixon=None, description="t1_fl2d_in_opp_tra")
        )
        for one in stacks
    ]
    write_study(plain, made_up("echoes"), tmp_path)
    (liver,) = json.loads(qcnode("check", tmp_path, "--json"))["measurements"]
    assert (liver["name"], liver["value"]) == ("liver_fat", pytest.approx(12, abs=1))


@pytest.mark.parametrize(
    "text",
    [
        "study,liver fat\na,1.5\n",
        "\ufeffsep=;\r\nOur references\r\n\r\nStudy;Liver Fat;\r\n;;\r\na;1,5;\r\n",
        'STUDY\tLIVER-FAT\n"a"\t 1.5\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert [
        (row["study"], row.number("liver_fat")) for row in read_table(tmp_path / "t.csv", {"study"})
    ] == [("a", 1.5)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"study,x\na,1,5\n", "line 2: it has more cells"),
        (b"study,x\na,1.5 L\n", "no number"),
        ("study".encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(QcnodeError, match=cause):
        [row.number("x") for row in read_table(tmp_path / "t.csv", {"study"})]


@pytest.fixture(scope="module")
def referenced(trunk, tmp_path_factory):
    """One anatomy under twelve names, whose references are about 20% off what it shows."""
    folder, rng = tmp_path_factory.mktemp("referenced"), np.random.default_rng(0)
    lines = ["study,visceral fat,age,remarks"]
    for number in range(12):
        write_pair(trunk[0], folder, f"s{number}")
        fat = trunk[1]["visceral_fat"] * rng.normal(1.2, 0.02)
        lines.append(f"s{number},{fat},{40 + number if number else ''},checked")
    (folder / "references.csv").write_text("\n".join(lines))
    return folder, folder / "references.csv"


def visceral_fat(folder, site):
    (site / "config.toml").write_text('models_dir = "."')
    found = json.loads(
        qcnode("check", *folder.glob("s0_*"), "--json", "--config", site / "config.toml")
    )
    return {one["name"]: one for one in found["measurements"]}


def test_calibration_on_references_widens_the_interval_and_says_so(referenced, trunk, tmp_path):
    needs_torch()
    qcnode(
        "calibrate",
        "body",
        referenced[0],
        "--references",
        referenced[1],
        "--out",
        tmp_path / "body",
    )
    found = visceral_fat(referenced[0], tmp_path)
    assert found["visceral_fat"]["upper"] > 1.25 * trunk[1]["visceral_fat"]
    assert found["visceral_fat"]["calibrated_on"] == "12 of this site's references"
    assert "simulated" in found["liver_fat"]["calibrated_on"]


def test_a_projection_ensemble_learns_any_column_and_serves_those_that_are_ours(
    referenced, trunk, tmp_path
):
    needs_torch()
    folder, table = referenced
    qcnode(
        "train",
        "body",
        folder,
        "--references",
        table,
        "--out",
        tmp_path / "projections",
        "--work",
        tmp_path / "work",
        "--steps",
        2,
        "--members",
        2,
    )
    qcnode(
        "predict",
        *folder.glob("s0_*"),
        "--model",
        tmp_path / "projections",
        "--csv",
        tmp_path / "t.csv",
    )
    (row,) = read_table(tmp_path / "t.csv", {"age"})
    assert row.number("age") == pytest.approx(46, abs=6)
    assert visceral_fat(folder, tmp_path)["visceral_fat"]["value"] == pytest.approx(
        1.2 * trunk[1]["visceral_fat"], rel=0.04
    )
