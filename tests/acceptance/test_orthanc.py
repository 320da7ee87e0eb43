"""DCMTK sends every real case and a Dixon study, and Orthanc gets the reports."""

from collections import Counter

import pydicom
import pytest
from pydicom.uid import UID

from qcnode.reports.reading import outline
from tests.support import validators
from tests.support.images import evidence, read_series, superseded, uids
from tests.support.node import Node
from tests.support.orthanc import Orthanc, private_network
from tests.support.tools import QCNODE, run, tool

_PROPOSALS = {
    "1.2.840.10008.1.2": "-xi",
    "1.2.840.10008.1.2.1": "-xe",
    "1.2.840.10008.1.2.1.99": "-xd",
    "1.2.840.10008.1.2.2": "-xb",
    "1.2.840.10008.1.2.4.50": "-xy",
    "1.2.840.10008.1.2.4.51": "-xx",
    "1.2.840.10008.1.2.4.70": "-xs",
    "1.2.840.10008.1.2.4.80": "-xt",
    "1.2.840.10008.1.2.4.90": "-xv",
    "1.2.840.10008.1.2.4.91": "-xw",
    "1.2.840.10008.1.2.5": "-xr",
}


@pytest.mark.filterwarnings("ignore::UserWarning:pydicom")
def test_every_case_ends_in_a_named_state_and_its_report_in_the_archive(
    cases, dixon_files, tmp_path
):
    real = [path for path in cases.glob("*/**/*") if path.is_file() and "dicomdir" not in str(path)]
    by_proposal = {}
    for path in real + dixon_files:
        syntax = pydicom.filereader.read_file_meta_info(path).TransferSyntaxUID
        by_proposal.setdefault(_PROPOSALS.get(syntax), []).append(path)

    with (
        private_network() as inside,
        Orthanc(tmp_path / "orthanc", inside) as orthanc,
        Node(tmp_path / "node", orthanc.destination, prefix=inside, quiet_seconds=3) as node,
    ):
        for proposal, paths in by_proposal.items():
            command = [tool("storescu"), "--required", proposal, node.peer.host, node.peer.port]
            if proposal is None:  # this DCMTK does not know HTJ2K
                command = [*QCNODE, "send", "--config", node.config]
            done = run(*inside, *command, *paths)
            assert done.returncode == 0, done.stdout + done.stderr
        status = node.settle(400)
        studies = orthanc.get("/studies?expand")
        objects = orthanc.objects()

    series = read_series(*real, *dixon_files)
    assert status.instances == len(uids(real + dixon_files))
    assert sum(status.series.values()) == len(series)
    assert status.series["skipped"] == sum(one.skipped_because is not None for one in series)
    assert "failed" not in status.series

    reports = [one for one in objects if one.Modality == "SR"]
    replaced = set().union(*map(superseded, reports))
    current = [one for one in reports if one.SOPInstanceUID not in replaced]
    filed = {
        (one["PatientMainDicomTags"]["PatientID"], one["MainDicomTags"]["StudyInstanceUID"])
        for one in studies
    }
    for one in series:
        if not one.skipped_because:
            images = {image.instance_uid for image in one.images}
            (report,) = [report for report in current if images <= evidence(report)]
            owner = one.subject.patient_id, one.subject.study_uid
            assert (report.PatientID, report.StudyInstanceUID) == owner
            assert owner in filed
    assert max(len(one["Series"]) for one in studies) == 2

    (body,) = [one for one in current if evidence(one) == uids(dixon_files)]
    assert len(list(outline(body))) == 1 + 6
    assert Counter(
        one.Modality for one in objects if one.StudyInstanceUID == body.StudyInstanceUID
    ) == {"SR": 1, "OT": 1}
    # A report has to cite its sources by their own UIDs, even where those break the rules.
    broken = {one.subject.study_uid for one in series if not UID(one.subject.study_uid).is_valid}
    for one in objects:
        errors = validators.dciodvfy(one.filename)
        if one.StudyInstanceUID in broken:
            errors = [
                line
                for line in errors
                if "Value invalid for this VR" not in line or "[UI]" not in line
            ]
        elif one.Modality == "SR":
            errors += validators.dsrdump(one.filename)
        assert errors == [], one.StudyInstanceUID

    log = node.log.read_text()
    assert not [
        one for one in series if len(one.subject.patient_id) > 8 and one.subject.patient_id in log
    ]
    assert "Traceback" not in log
