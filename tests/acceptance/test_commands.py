import json
import os
import sys
import sysconfig
import zipfile

import pydicom
import pytest
import requests

from qcnode.reports.reading import outline
from qcnode.simulation.samples import T2_BRAIN, head
from tests.support.images import edit, write_head
from tests.support.node import Node
from tests.support.tools import QCNODE, ROOT, run


def test_check_prints_the_documented_json(tmp_path):
    write_head(tmp_path, head(T2_BRAIN))
    (tmp_path / "notes.txt").write_text("not an image")
    done = run(*QCNODE, "check", tmp_path, "--json")
    assert (done.returncode, done.stderr) == (1, "")
    document = json.loads(done.stdout)
    (series,) = document["series"]
    (stack,) = series["stacks"]
    assert (stack["shape"], stack["spacing_mm"], stack["volumes"]) == ([256, 256, 5], [1, 1, 5], 1)
    assert (stack["contrast"]["header"], stack["contrast"]["predicted"]) == ("T2", "T1")
    assert series["status"] == "flagged"
    assert [(one["code"], one["severity"]) for one in series["findings"]] == [
        ("contrast_mismatch", "warning")
    ]
    assert document["unreadable"] == [
        {"path": str(tmp_path / "notes.txt"), "reason": "it is not a DICOM file"}
    ]


def test_the_sr_has_the_values_that_check_prints(dixon_files, tmp_path):
    done = run(*QCNODE, "check", dixon_files[0].parent, "--json", "--out", tmp_path)
    assert done.returncode == 0
    measurements = json.loads(done.stdout)["measurements"]
    (report,) = map(pydicom.dcmread, tmp_path.glob("report-*"))
    assert len(measurements) == 6
    assert [line.lower() for line in outline(report)][1:] == [
        "{name}: {value:.2f} {unit} ({lower:.2f} to {upper:.2f})".format(**one)
        .replace("_", " ")
        .lower()
        for one in measurements
    ]


def test_the_table_shows_a_headers_text_as_text(tmp_path):
    edit(write_head(tmp_path), SeriesDescription="[red]t1[/] \x9b2J")
    done = run(*QCNODE, "check", tmp_path)
    assert done.returncode == 0
    assert "[red]t1[/] ?2J" in done.stdout
    assert "1 series: 1 passed." in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "nowhere"], "nowhere does not exist"),
        (["check", "."], "found no DICOM object"),
        (["serve", "--config", "nowhere.toml"], "nowhere.toml: No such file"),
        (["echo", "nobody"], '"nobody" is not a destination'),
    ],
)
def test_what_cannot_run_says_why_in_a_line(tmp_path, arguments, message):
    done = run(*QCNODE, *arguments, cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert message in done.stderr


def test_the_demo_shows_each_fault(tmp_path):
    done = run(*QCNODE, "demo", "--out", tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    for expected in (
        "Anatomy mismatch",
        "Contrast mismatch",
        "Missing slices",
        "Fat-water swap",
        "Thigh muscle: withheld",
        "Skipped",
    ):
        assert expected in done.stdout
    assert done.stdout.count("Passed") == 3
    assert len(list(tmp_path.glob("*.png"))) == 7


def test_the_wheel_works_outside_the_checkout_without_torch(tmp_path):
    built = run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    assert built.returncode == 0, built.stderr
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    for extra in ("torch", "onnx", "h5py"):
        (site / f"{extra}.py").write_text("raise ImportError")
    # Without `site`, no .pth file leads back to the checkout.
    path = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    command = ["env", f"PYTHONPATH={path}", sys.executable, "-S", "-m", "qcnode"]
    paths = write_head(tmp_path / "images")
    assert run(*command, "check", "images", cwd=tmp_path).returncode == 0
    with Node(tmp_path / "node", command=command) as node:
        node.send(paths)
        assert node.settle().series == {"passed": 1}
        assert "Set-up token" in requests.get(f"http://127.0.0.1:{node.web_port}", timeout=60).text
    assert run(*command, "audit", "--config", node.config, cwd=tmp_path).returncode == 0
