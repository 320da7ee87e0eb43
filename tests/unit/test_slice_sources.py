from dataclasses import replace

import pytest
from PIL import Image

from qcnode.analyses.metadata.rules import load_rules
from qcnode.domain.errors import QcnodeError
from qcnode.simulation.samples import T1_BRAIN, head
from tests.support.images import write_head
from tests.support.tools import needs_torch

needs_torch()

from qcnode.training.encoder.sources import read_slices

CLEAN = "file,group,split,anatomy,contrast,fat_suppressed\na.png,p1,train,knee,T1c,1\n"


@pytest.fixture
def read(tmp_path):
    Image.fromarray(head().volumes[0].slices[0]().astype("u1")).save(tmp_path / "a.png")

    def read(text, encoding="utf-8"):
        (tmp_path / "manifest.csv").write_bytes(text.encode(encoding))
        return read_slices(tmp_path / "manifest.csv", load_rules())

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        "Our slices,,\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        "File, Group, Split, Anatomy, Contrast, Fat suppressed\na.png, p1, Train, KNEE, t1C, Yes",
    ],
)
def test_a_manifest_as_people_save_it(read, text):
    (one,) = read(text)["train"]
    assert one.labels == {"anatomy": "knee", "contrast": "T1c", "plane": "", "fat": "suppressed"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("knee", "nose"), 'line 2: the anatomy "nose" is none of'),
        (CLEAN.replace("a.png", "b.png"), "line 2: .*b.png"),
        (CLEAN.replace("group", "who"), "no header with the columns file, group"),
        (CLEAN + "a.png,p1,val,knee,T1,0", "p1 is both trained on and held out"),
    ],
)
def test_a_mistake_is_named(read, text, cause):
    with pytest.raises(QcnodeError, match=cause):
        read(text)


def test_only_open_slices_are_trained_on(read):
    splits = read(
        "file,group,split,licence_class\na.png,p1,train,noncommercial\na.png,p2,external,noncommercial"
    )
    assert list(splits) == ["external"]


def test_a_folder_of_dicom_is_labelled_by_its_headers_and_split_by_patient(tmp_path):
    for person in range(12):
        write_head(tmp_path / str(person), head(slices=(0, 1)), f"person {person}")
    write_head(tmp_path / "odd", head(replace(T1_BRAIN, description="knee"), (0,)), "odd")
    splits = read_slices(tmp_path, load_rules())
    people = [{one.person for one in slices} for slices in splits.values()]
    assert len(people) > 1
    assert sum(map(len, people)) == 13
    labels = {
        (one.person == "SYNTHETIC-odd", one.labels["anatomy"], one.labels["contrast"])
        for slices in splits.values()
        for one in slices
    }
    assert labels == {(False, "brain", "T1"), (True, "", "")}
