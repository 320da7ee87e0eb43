from pathlib import Path

import pytest

from qcnode.domain.errors import SettingsError
from qcnode.settings import Settings, load_settings


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "config.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "config.toml")

    return load


def test_the_shipped_file_states_the_defaults():
    shipped = load_settings(Path(__file__).parents[2] / "config.toml")
    assert shipped.model_copy(update={"data_dir": Path("data")}) == Settings()
    assert shipped.dicom.host == "127.0.0.1"


def test_paths_count_from_the_file(load, tmp_path):
    assert load('data_dir = "here"').data_dir == tmp_path / "here"


def test_a_file_from_notepad_reads_the_same(load):
    assert load("[dicom]\r\nport = 104\r\n[web]\r\nport = 81\r\n", "utf-8-sig").dicom.port == 104


def test_the_environment_overrules_the_file(load, monkeypatch):
    monkeypatch.setenv("QCNODE_DICOM__PORT", "105")
    dicom = load('[dicom]\nport = 104\nae_title = "QC"').dicom
    assert (dicom.port, dicom.ae_title) == (105, "QC")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("colour = 1", "colour: there is no such setting"),
        ('_env_file = "x"', "_env_file: there is no such setting"),
        ("[dicom]\nprot = 1", "dicom.prot: there is no such setting"),
        ("[dicom]\nport = 70000", "dicom.port"),
        ("[dicom]\nport = true", "dicom.port"),
        ('[dicom]\nae_title = "MUCH_TOO_LONG_A_TITLE"', "dicom.ae_title"),
        ("[series]\nquiet_seconds = -1", "series.quiet_seconds"),
        ("[series]\nquiet_seconds = nan", "series.quiet_seconds"),
        ('[[destinations]]\nport = "x"', r"destinations\[1\].port"),
        ("[destinations]\nport = 1", "double brackets"),
        ("[[destinations]]\n[[destinations]]", "a name of its own"),
        ('[dicom]\nhost = "0.0.0.0"', "dicom.callers"),
        ("[dicom\n", "line 1"),
    ],
)
def test_a_mistake_is_named(load, text, named):
    with pytest.raises(SettingsError, match=named):
        load(text)


def test_utf16_is_refused_with_the_cause(load):
    with pytest.raises(SettingsError, match="UTF-8"):
        load("[dicom]", "utf-16")


def test_callers_are_matched_by_title_and_address(load):
    dicom = load(
        '[dicom]\nhost = "0.0.0.0"\n'
        'callers = [{ae_title = "MR1", address = "192.0.2.0/28"}, {ae_title = "MR2"}]'
    ).dicom
    assert dicom.admits("MR1", "192.0.2.3")
    assert dicom.admits("MR1", "::ffff:192.0.2.3")
    assert dicom.admits("MR2", "192.0.2.99")
    assert dicom.admits("QCNODE", "127.0.0.1")
    assert not dicom.admits("MR1", "192.0.2.99")
    assert not dicom.admits("QCNODE", "192.0.2.3")
