"""What the node learns of a scanner's protocol, and holds later series against."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from qcnode.analyses.quality import history
from qcnode.cli import app
from qcnode.reports.reading import outline
from qcnode.simulation.artefacts import with_noise
from qcnode.simulation.samples import head
from tests.support.images import edit, write_head


@pytest.fixture
def scan(pipeline, tmp_path):
    """Sends one more patient's series, and gives its report's findings."""

    def scan(station="MR1", **values):
        name = str(pipeline.time)
        pipeline.receive(
            edit(
                write_head(tmp_path / name, head(slices=(0,)), name), StationName=station, **values
            )
        )
        pipeline.wait(5)
        return list(outline(pipeline.objects()[-1]))[1:]

    return scan


def test_noise_is_flagged_only_against_its_own_scanners_record(scan, monkeypatch):
    monkeypatch.setattr(history, "ENOUGH_HISTORY", 3)
    noisy = with_noise(head().volumes[0].slices[0](), 0.04, np.random.default_rng(0))
    pixels = (10 * noisy).astype("<u2").tobytes()
    assert [scan() for _ in range(4)] == [[]] * 4
    assert scan("MR2", PixelData=pixels) == []
    assert "last 4 series of this protocol. SNR is" in scan(PixelData=pixels)[0]


def test_a_reference_is_set_used_and_unset(scan, pipeline, monkeypatch):
    monkeypatch.setenv("QCNODE_DATA_DIR", str(pipeline.context.settings.data_dir))

    def protocol(*arguments):
        return CliRunner().invoke(app, ["protocol", *arguments], catch_exceptions=False).stdout

    scan()
    (listed,) = json.loads(protocol("list", "--json"))
    assert (listed["scanner"], listed["protocol"]) == ("MR1", "t1_se_sag (BRAIN)")
    protocol("set", listed["latest_series_uid"])
    assert f"reference  {listed['latest_series_uid']}" in protocol("list")
    assert "TE is 20 ms, not 12 ms" in scan(EchoTime=20)[0]
    assert scan("MR2", EchoTime=20) == []
    protocol("unset", listed["latest_series_uid"])
    assert scan(EchoTime=20) == []


def test_check_takes_its_references_from_files(tmp_path):
    write_head(tmp_path / "good")
    edit(write_head(tmp_path / "new"), EchoTime=20)
    done = CliRunner().invoke(
        app, ["check", str(tmp_path / "new"), "--reference", str(tmp_path / "good"), "--json"]
    )
    assert [one["code"] for one in json.loads(done.stdout)["series"][0]["findings"]] == [
        "protocol_deviation"
    ]
