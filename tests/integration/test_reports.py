import io
from dataclasses import replace
from datetime import UTC, datetime

import highdicom as hd
import numpy as np
import pydicom
import pytest
from pydicom import uid

from qcnode import analyses
from qcnode.domain.results import Fault, Measurement, Withheld
from qcnode.domain.series import Reference
from qcnode.domain.vocabulary import Quantity
from qcnode.network.sender import _relabel
from qcnode.reports import write_documents
from qcnode.reports.envelope import Edition
from qcnode.reports.summary import draw_summary
from qcnode.simulation.samples import T2_BRAIN, head
from tests.support import validators
from tests.support.images import edit, read_series, write_head

EARLIER = Reference(
    series_uid="1.2.3", class_uid=uid.Comprehensive3DSRStorage, instance_uid="1.2.4"
)
EDITION = Edition(
    device_uid="1.2.5",
    made_at=datetime(2027, 1, 2, tzinfo=UTC),
    number=2,
    revision=2,
    supersedes=(EARLIER,),
)
FAT = Measurement(
    quantity=Quantity.VISCERAL_FAT,
    value=3.1,
    sd=0.12,
    lower=2.865,
    upper=3.335,
    epistemic_share=0.2,
    per_height_squared=1.01,
    uncertain=True,
    calibrated_on="simulation",
    length_mm=200,
)
ABSENT = dict.fromkeys(
    [
        "PatientID",
        "PatientName",
        "PatientBirthDate",
        "PatientSex",
        "AccessionNumber",
        "StudyDate",
        "StudyTime",
        "SeriesNumber",
        "SeriesDescription",
    ]
)


@pytest.fixture
def report_on(tmp_path, site):
    """A report that holds every kind of content, and its SR and picture."""

    def report_on(**values):
        series = read_series(*edit(write_head(tmp_path / "in", head(T2_BRAIN)), **values))
        report = analyses.compose(series, [analyses.analyse_series(series[0], site)], [])
        report = replace(
            report,
            measurements=(FAT, replace(FAT, quantity=Quantity.LIVER_FAT, length_mm=None)),
            withheld=(Withheld(Quantity.THIGH_MUSCLE, Fault.FAT_WATER_SWAP),),
        )
        paths = []
        for document in write_documents(report, series, EDITION, "auto"):
            paths.append(tmp_path / document.file_name)
            paths[-1].write_bytes(document.content)
        return report, *paths

    return report_on


def test_highdicom_reads_the_values_back(report_on):
    report, path, _ = report_on()
    document = hd.sr.srread(path)
    groups = {
        one.tracking_identifier: one for one in document.content.get_image_measurement_groups()
    }
    fat = groups["Visceral fat in view"]
    assert [(one.value, one.unit.value) for one in fat.get_measurements()] == [
        (3.1, "L"),
        (0.12, "L"),
        (2.865, "L"),
        (3.335, "L"),
        (200, "mm"),
        (1.01, "L/m2"),
    ]
    assert {one.name.meaning: one.value.meaning for one in fat.get_qualitative_evaluations()}[
        "Flagged as uncertain"
    ] == "Yes"
    assert not groups["Thigh muscle"].get_measurements()
    assert (document.VerificationFlag, document.PreliminaryFlag) == ("UNVERIFIED", "PRELIMINARY")
    assert document.ContributingEquipmentSequence[0].SoftwareVersions == report.models[0].version


@pytest.mark.parametrize(
    "values",
    [
        {},
        ABSENT,
        {
            "PatientSex": "U",
            "PatientBirthDate": "00000000",
            "StudyDate": "2026.01.01",
            "StudyTime": "9 am",
        },
        {
            "PatientName": "Yamada^Tarou=山田^太郎",
            "SeriesDescription": "頭部 T2\x07",
            "StudyDescription": "頭" * 30,
        },
        {
            "PatientName": "Müller^Jörg",
            "SeriesDescription": "t2 " + "long " * 12,
            "BodyPartExamined": "EXTREMITY",
        },
    ],
    ids=["plain", "absent", "invalid", "japanese", "latin"],
)
@pytest.mark.filterwarnings("ignore::UserWarning:pydicom")
def test_objects_are_valid_and_under_their_patient(report_on, values):
    report, sr, picture = report_on(**values)
    assert validators.dciodvfy(sr) + validators.dciodvfy(picture) + validators.dsrdump(sr) == []
    for written in map(pydicom.dcmread, (sr, picture)):
        assert written.PatientName == (values.get("PatientName", "SYNTHETIC^head") or "")
        assert (written.PatientID, written.StudyInstanceUID) == (
            report.subject.patient_id,
            report.subject.study_uid,
        )


@pytest.mark.parametrize(
    "class_uid", [uid.Comprehensive3DSRStorage, uid.ComprehensiveSRStorage, uid.EnhancedSRStorage]
)
def test_each_sr_class_passes_all_three_validators(report_on, class_uid):
    _, path, _ = report_on()
    document = pydicom.dcmread(path)
    _relabel(document, class_uid)
    document.save_as(path)
    assert validators.dciodvfy(path) + validators.dsrdump(path) + validators.pixelmed(path) == []


def test_the_validators_can_fail(report_on):
    _, path, _ = report_on()
    document = pydicom.dcmread(path)
    del document.CompletionFlag
    document.ContentSequence[-1].ContentSequence[0].RelationshipType = "SELECTED FROM"
    document.save_as(path)
    assert validators.dciodvfy(path)
    assert validators.dsrdump(path)
    assert validators.pixelmed(path)


def test_the_picture_shows_its_revision_and_calibration_but_not_the_patient(report_on):
    report, _, path = report_on()
    drawn = np.asarray(draw_summary(report, EDITION))
    footer = np.s_[790:]
    assert np.array_equal(
        pydicom.dcmread(io.BytesIO(path.read_bytes())).pixel_array[footer], drawn[footer]
    )
    elsewhere = replace(report, measurements=(replace(FAT, calibrated_on="this site"),))
    for other in (
        draw_summary(report, replace(EDITION, revision=3)),
        draw_summary(elsewhere, EDITION),
    ):
        assert not np.array_equal(np.asarray(other)[footer], drawn[footer])
    someone_else = replace(
        report, subject=replace(report.subject, patient_name="Other", patient_id="2")
    )
    assert np.array_equal(draw_summary(someone_else, EDITION), drawn)
