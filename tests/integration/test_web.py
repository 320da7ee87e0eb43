"""The API and its guards, over a real socket."""

import io
import re
import zipfile
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from dicomweb_client.api import DICOMwebClient
from prometheus_client.parser import text_string_to_metric_families

from qcnode.app.archive import free_port
from qcnode.domain.errors import SettingsError
from qcnode.reports.reading import outline
from qcnode.review.details import orientation
from qcnode.review.server import serving
from qcnode.settings import load_settings
from qcnode.simulation.dicom import write_study
from qcnode.simulation.samples import T1_BRAIN, T2_BRAIN, head, made_up
from qcnode.store.tables import AccessRow, KeyRow, UserRow, VerdictRow
from tests.support import validators
from tests.support.images import edit, superseded, uids, write_head
from tests.support.postgres import on_both_databases
from tests.support.tools import ROOT
from tests.support.web import PASSWORD, Client, token_for

OURS = {"X-Requested-With": "qcnode"}


@pytest.fixture
def start(make_pipeline):
    with ExitStack() as running:

        def start(web=None, **settings):
            port = free_port()
            pipeline = make_pipeline(
                web={"port": port} | (web or {}), **{"review": {"sample_percent": 0}} | settings
            )
            running.enter_context(serving(pipeline.context))

            def client(name=None, role="reviewer"):
                token = name and token_for(pipeline.context, name, role)
                return running.enter_context(
                    Client(port, token, "https" if "key" in (web or {}) else "http")
                )

            return pipeline, client

        yield start


@pytest.fixture
def flagged(start, tmp_path):
    """Series 1 has the wrong contrast, 2 has a gap, and 3 is sound."""
    pipeline, client = start()
    for name, stack in {"a": head(T2_BRAIN), "b": head(slices=(0, 1, 3, 4)), "c": head()}.items():
        pipeline.receive(
            edit(
                write_head(tmp_path / name, stack, name),
                StationName=f"MR-{name}",
                AccessionNumber=f"N{name}",
            )
        )
        pipeline.wait(60)
    return pipeline, client


def listed(client, **query):
    return [one["id"] for one in client.post("/api/worklist", json=query).json()["series"]]


def judge(client, series, **decision):
    seen = client.get(f"/api/series/{series}").json()["report_id"]
    return client.post(f"/api/series/{series}/verdict", json={"report_id": seen} | decision)


def set_up(pipeline, client):
    token = (pipeline.context.settings.data_dir / "setup-token").read_text()
    return client.post("/login", data={"token": token, "name": "Ada", "password": PASSWORD})


def test_nothing_but_the_health_check_and_the_form_is_served_without_a_login(start):
    _, client = start()
    paths = client("admin", "administrator").get("/api/openapi.json").json()["paths"]
    pages = ("/", "/series/1", "/status", "/users", "/audits/2027-01-01", "/static/common.js")
    stranger = client()
    for path, methods in (
        paths | {page: ["get"] for page in (*pages, "/api/openapi.json")}
    ).items():
        for method in methods:
            answer = stranger.request(method, re.sub(r"\{\w+\}", "1", path), allow_redirects=False)
            assert answer.status_code == (303 if path in pages else 401), path
    assert stranger.get("/health").json() == {"status": "ok"}
    assert all(path in (ROOT / "docs/api.md").read_text() for path in paths)


def test_the_first_administrator_needs_the_token_once(start):
    pipeline, client = start()
    ada, token = client(), (pipeline.context.settings.data_dir / "setup-token").read_text()
    assert "Set-up token" in ada.get("/").text
    assert (
        ada.post("/login", data={"token": "guess", "name": "ada", "password": PASSWORD}).status_code
        == 401
    )
    assert (
        "at least 12"
        in ada.post("/login", data={"token": token, "name": "ada", "password": "short"}).text
    )
    assert "Worklist" in set_up(pipeline, ada).text
    assert (
        client()
        .post("/login", data={"token": token, "name": "eve", "password": PASSWORD})
        .status_code
        == 401
    )
    (user,), (key,) = pipeline.rows(UserRow), pipeline.rows(KeyRow)
    assert user.password_hash.startswith("$argon2id$")
    assert ada.cookies["qcnode"] != key.digest
    pipeline.time += 10 * 3600
    assert ada.get("/api/status").status_code == 401


def test_guessing_is_stopped_for_a_while(start):
    pipeline, client = start()
    set_up(pipeline, client())

    def attempt(password):
        return client().post("/login", data={"name": "ada", "password": password}).status_code

    assert [attempt(one) for one in [*"abcde", PASSWORD]] == [401] * 5 + [429]
    pipeline.time += 901
    assert attempt(PASSWORD) == 200


def test_another_site_cannot_act_for_a_user(start):
    pipeline, client = start()
    set_up(pipeline, ada := client())
    for headers, status in [
        ({}, 403),
        (OURS | {"Origin": "http://other.invalid"}, 403),
        (OURS | {"Sec-Fetch-Site": "same-site"}, 403),
        (OURS, 200),
    ]:
        assert ada.post("/api/tokens", json={"label": "x"}, headers=headers).status_code == status
    answer = ada.post(
        "/login?then=//other.invalid",
        data={"name": "ada", "password": PASSWORD},
        allow_redirects=False,
    )
    assert answer.headers["location"] == "/"


def test_each_role_stops_where_it_should_and_so_does_a_removed_user(flagged):
    _, client = flagged
    viewer, reviewer, admin = client("v", "viewer"), client("r"), client("a", "administrator")
    assert [judge(one, 1, faulty=True).status_code for one in (viewer, reviewer)] == [403, 200]
    assert viewer.post("/api/upload", data=b"x").status_code == 403
    assert [one.get("/api/access-log").status_code for one in (reviewer, admin)] == [403, 200]
    assert [admin.post("/api/users/remove", json={"name": name}).status_code for name in "ra"] == [
        200,
        409,
    ]
    assert reviewer.get("/api/status").status_code == 401


@pytest.mark.parametrize(("proxy", "status"), [("127.0.0.1", 200), ("192.0.2.1", 401)])
def test_only_the_proxy_may_name_a_user(start, proxy, status):
    _, client = start({"proxies": [proxy], "user_header": "X-User", "default_role": "viewer"})
    assert client().get("/api/status", headers={"X-User": "grace"}).status_code == status


def test_https_is_served_and_is_needed_off_loopback(start, certificates, tmp_path):
    _, client = start(certificates["ours"])
    assert client().get("/health", verify=str(certificates["authority"])).ok
    (tmp_path / "config.toml").write_text('web.host = "0.0.0.0"')
    with pytest.raises(SettingsError, match="HTTPS"):
        load_settings(tmp_path / "config.toml")


@on_both_databases
def test_the_worklist_has_the_worst_first_and_filters(flagged):
    reviewer = flagged[1]("r")
    assert listed(reviewer) == [2, 1]
    assert listed(reviewer, finding="contrast_mismatch") == listed(reviewer, scanner="MR-a") == [1]
    assert (
        listed(reviewer, search="SYNTHETIC-c")
        == listed(reviewer, search="Nc")
        == listed(reviewer, state="passed")
        == [3]
    )
    assert listed(reviewer, search="%") == listed(reviewer, until="2020-01-01") == []
    assert reviewer.get("/api/series/99999999999999999999").status_code == 404


def test_a_sample_of_passed_series_joins_the_list(start, tmp_path):
    pipeline, client = start(review={"sample_percent": 100})
    pipeline.receive(write_head(tmp_path))
    pipeline.wait(5)
    judge(client("r"), *listed(client("r")), faulty=True)
    assert "Flagged" in next(outline(pipeline.objects()[-1]))
    assert pipeline.rows(VerdictRow)[0].sampled


@on_both_databases
def test_a_verdict_sends_a_verified_report_and_can_be_taken_back(flagged):
    pipeline, client = flagged
    grace, first = client("grace"), pipeline.objects()[0]
    answer = judge(grace, 1, faulty=False, contrast="T2", comment="Ünusual 頭")
    verified = pipeline.objects()[-1]
    assert superseded(verified) == {first.SOPInstanceUID}
    assert (
        verified.VerificationFlag,
        verified.VerifyingObserverSequence[0].VerifyingObserverName,
    ) == ("VERIFIED", "grace^")
    assert list(outline(verified))[:2] == [
        "Passed: Series 1 t2_tse_sag",
        "Review: no fault. Ünusual 頭",
    ]
    assert (listed(grace), listed(grace, state="dismissed")) == ([2], [1])
    assert pipeline.rows(VerdictRow)[0].labels == {"anatomy": "brain", "contrast": "T2"}

    assert grace.post("/api/series/1/undo", json=answer.json()).ok
    assert (pipeline.objects()[-1].VerificationFlag, listed(grace)) == ("UNVERIFIED", [2, 1])
    assert not any(one.stands for one in pipeline.rows(VerdictRow))
    assert [one.action for one in pipeline.rows(AccessRow) if one.series_id == 1] == [
        "viewed",
        "found no fault",
        "took a verdict back",
    ]


def test_a_confirmed_fault_gives_valid_objects_and_no_rejection_note(flagged):
    pipeline, client = flagged
    judge(client("grace"), 1, faulty=True, key_object=True, anatomy="brain", comment="Wrong card")
    report, (note,) = pipeline.objects()[-1], pipeline.objects("key_object")
    assert note.ConceptNameCodeSequence[0].CodeValue == "113010"
    for path in (report.filename, note.filename):
        assert (
            validators.dciodvfy(path) + validators.dsrdump(path) + validators.pixelmed(path) == []
        )


@on_both_databases
def test_no_verdict_overwrites_what_its_reviewer_has_not_seen(flagged, tmp_path):
    pipeline, client = flagged
    ada, grace = client("ada"), client("grace")
    seen = [
        {"report_id": ada.get(f"/api/series/{one}").json()["report_id"], "faulty": True}
        for one in (1, 2)
    ]
    judge(grace, 1, faulty=False)
    pipeline.receive(
        edit(write_head(tmp_path / "late", head(slices=(2,)), "b"), SOPInstanceUID="1.2.3")
    )
    pipeline.wait(5)
    answers = [ada.post(f"/api/series/{one}/verdict", json=seen[one - 1]) for one in (1, 2)]
    assert [(one.status_code, one.json()["error"]) for one in answers] == [
        (409, "grace has given a verdict meanwhile"),
        (409, "the report has changed meanwhile"),
    ]


def test_a_rejected_measurement_is_withheld_and_earlier_values_are_shown(
    start, whole_body, tmp_path
):
    pipeline, client = start()
    for day in ("20250101", "20260101"):
        subject = replace(made_up("body"), study_uid=f"1.2.{day}", study_date=day, height="1.75")
        pipeline.receive(write_study(whole_body[0][2:4], subject, tmp_path / day))
        pipeline.wait(120)
    assert client("r").get("/api/series/3").json()["earlier"]["liver_fat"][0][0] == "20250101"
    judge(client("r"), 3, faulty=True, rejected=["liver_fat"])
    assert "Liver fat: withheld" in outline(pipeline.objects()[-1])
    assert client("r").get("/api/series/3/figures/0").content.startswith(b"\x89PNG")


def test_slices_come_with_their_orientation(flagged, tmp_path):
    viewer = flagged[1]("v", "viewer")
    assert viewer.get("/api/series/3").json()["stacks"][0]["markers"] == ["A", "P", "H", "F"]
    assert orientation((0.9, 0, -0.4)) == "LF"
    pixels = np.frombuffer(viewer.get("/api/series/3/slices/0/0/2").content, "<f4")
    assert np.array_equal(pixels, pydicom.dcmread(tmp_path / "c/001-0002.dcm").pixel_array.ravel())
    assert viewer.get("/api/series/3/slices/0/0/5").status_code == 404


def test_the_viewer_link_keeps_text_as_text(start, tmp_path):
    pipeline, client = start(review={"viewer_url": "https://viewer.invalid/?p={patient_id}"})
    pipeline.receive(edit(write_head(tmp_path), PatientID="a&b=c"))
    pipeline.wait(5)
    assert client("r").get("/api/series/1").json()["viewer_url"].endswith("?p=a%26b%3Dc")


def test_complete_now_ends_the_wait_for_a_gap(start, tmp_path):
    pipeline, client = start()
    pipeline.receive(write_head(tmp_path, head(T1_BRAIN, (0, 1, 3))))
    pipeline.wait(6)
    assert client("r").get("/api/status").json()["arriving"][0]["images"] == 3
    client("r").post("/api/series/1/complete")
    pipeline.wait(0)
    assert pipeline.status().series == {"flagged": 1}


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def test_uploads_are_limited_also_after_unpacking(start, tmp_path):
    pipeline, client = start({"upload_mb": 1})
    reviewer, paths = client("r"), write_head(tmp_path / "in")
    members = {f"../{path.name}": path.read_bytes() for path in paths[1:]} | {"notes.txt": b"hello"}
    assert reviewer.post("/api/upload", data=paths[0].read_bytes()).ok
    assert reviewer.post("/api/upload", data=zipped(members)).json()["refused"] == [
        ["notes.txt", "it is not a DICOM file"]
    ]
    assert (
        "unpacks to more" in reviewer.post("/api/upload", data=zipped({"a": bytes(2 << 20)})).text
    )
    assert (
        reviewer.post("/api/upload", data=iter([bytes(1 << 19), bytes(1 << 19), b"1"])).status_code
        == 413
    )
    pipeline.wait(5)
    assert (pipeline.status().series, pipeline.status().instances) == ({"passed": 1}, 5)
    assert not list(pipeline.context.settings.data_dir.glob("uploads/*"))


def test_stow_takes_a_study_and_refuses_half_of_one(start, tmp_path):
    pipeline, client = start()
    reviewer, paths = client("r"), write_head(tmp_path)
    stow = DICOMwebClient(f"{reviewer.base}/dicomweb", headers=dict(reviewer.headers))
    stow._session.trust_env = False
    answer = stow.store_instances([pydicom.dcmread(path) for path in paths])
    stow._session.close()
    assert {one.ReferencedSOPInstanceUID for one in answer.ReferencedSOPSequence} == uids(paths)
    headers = {"Content-Type": 'multipart/related; type="application/dicom"; boundary=b'}
    assert (
        reviewer.post(
            "/dicomweb/studies", data=b"--b\r\n\r\n" + paths[0].read_bytes()[:999], headers=headers
        ).status_code
        == 400
    )
    assert pipeline.status().instances == 5


def test_the_alert_rules_use_metrics_that_are_served(flagged):
    served = {
        one.name: one
        for one in text_string_to_metric_families(flagged[1]("v", "viewer").get("/metrics").text)
    }
    assert served["qcnode_review_backlog"].samples[0].value == 2
    assert {*re.findall(r"qcnode_\w+", (ROOT / "deploy/alerts.yml").read_text())} <= served.keys()
