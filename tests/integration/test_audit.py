import csv
import email.policy
import json
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from aiosmtpd.controller import Controller
from sqlalchemy import update
from typer.testing import CliRunner

from qcnode.app.archive import free_port
from qcnode.audit import nightly
from qcnode.audit.content import compile_audit
from qcnode.audit.documents import write_audit
from qcnode.audit.drift import Course, find_drift
from qcnode.audit.reviews import Share
from qcnode.cli import app
from qcnode.simulation.samples import T2_BRAIN, head
from qcnode.store.tables import AuditRow, NodeRow
from tests.support.fleet import FIRST_DAY, Fleet
from tests.support.images import edit, write_head
from tests.support.postgres import on_both_databases

BERLIN = ZoneInfo("Europe/Berlin")


def test_the_counts_agree_with_a_query_and_no_patient_or_formula_gets_in(pipeline, tmp_path):
    for name, stack in enumerate(
        [head(), *[head(replace(T2_BRAIN, description="=t2;@x <b> Meier"))] * 3]
    ):
        paths = write_head(tmp_path / str(name), stack, str(name))
        pipeline.receive(edit(paths, PatientName="Meier^Anna", AccessionNumber="ACC77"))
    pipeline.receive_bytes(b"nonsense", "1.2.3")
    pipeline.wait(5)
    data, day = pipeline.context.settings.data_dir, date.fromtimestamp(pipeline.time - 5)
    done = CliRunner().invoke(
        app,
        ["audit", "--date", str(day), "--out", str(tmp_path / "out")],
        env={"QCNODE_DATA_DIR": str(data)},
    )
    assert done.exit_code == 0, done.output
    table, page, document = (
        path.read_text("utf-8-sig") for path in sorted((tmp_path / "out").iterdir())
    )
    with closing(sqlite3.connect(data / "qcnode.sqlite")) as connection:
        states = dict(connection.execute("SELECT state, count(*) FROM series GROUP BY state"))
    audit = json.loads(document)
    assert (
        {state: audit[state] for state in states}
        == states
        == {"passed": 1, "flagged": 3, "failed": 1}
    )
    assert audit["series"] == 5
    assert {one["kind"] for one in audit["actions"]} - {"disk"} == {"failure", "header"}
    assert [row["protocol"] for row in csv.DictReader(table.splitlines())][
        1
    ] == "'=t2;'@x <b> … (BRAIN)"
    assert "<b> …" not in page
    assert not [word for word in ("Meier", "SYNTHETIC", "ACC77") if word in table + page + document]


def test_an_empty_day_says_so(pipeline, tmp_path):
    page, _, document = write_audit(compile_audit(pipeline.context, date(2027, 1, 1)), tmp_path)
    assert (
        "No series arrived" in page.read_text()
        or json.loads(document.read_bytes())["actions"][0]["kind"] == "disk"
    )
    assert json.loads(document.read_bytes())["series"] == 0


def test_planted_changes_are_found_on_their_scanner_and_nothing_else(make_pipeline, tmp_path):
    context = make_pipeline(storage={"free_below_gb": 0}).context
    fleet = Fleet(
        scanners=5,
        snr_drop=(0, 60),
        new_echo_time=(1, 60),
        fat_drift=(2, 60),
        upgrade=(0, 60),
        silence=(3, 60),
    )
    fleet.record(context, range(63))
    assert compile_audit(context, FIRST_DAY + timedelta(59)).actions == []
    audits = [compile_audit(context, FIRST_DAY + timedelta(day)) for day in (60, 61, 62)]
    new = {
        (one.kind, one.scanner): one.text for audit in audits for one in audit.actions if one.new
    }
    assert new.keys() == {
        ("drift", "MR0"),
        ("upgrade", "MR0"),
        ("protocol", "MR1"),
        ("drift", "MR2"),
        ("quiet", "MR3"),
    }
    assert new["drift", "MR0"].startswith("SNR has fallen by 1")
    assert "follows a change: software" in new["drift", "MR0"]
    assert "TE is 120 ms, not 100 ms" in new["protocol", "MR1"]
    assert "data:image/png" in write_audit(audits[1], tmp_path)[0].read_text()
    early = compile_audit(context, FIRST_DAY + timedelta(4))
    assert (early.drift_tests, len(early.too_few)) == (0, 5)


def test_shares_have_wilsons_interval():
    assert Share.among([True] * 8 + [False] * 2).interval == (0.49, 0.943)
    assert Share.among([True] * 4).interval is None


def started(pipeline, at):
    pipeline.time = at.timestamp()
    with pipeline.context.database.write() as session:
        session.execute(update(NodeRow).values(created_at=pipeline.time))
    return pipeline


@on_both_databases
@pytest.mark.parametrize("first", [date(2027, 3, 27), date(2027, 10, 30)])
def test_one_audit_a_date_across_clock_changes_downtime_and_hosts(
    make_pipeline, monkeypatch, first
):
    made = []
    monkeypatch.setattr(
        "qcnode.audit.documents.write_audit", lambda audit, *_: made.append(audit.date)
    )
    settings = {"audit": {"at": "02:30", "timezone": "Europe/Berlin"}}
    pipeline = started(
        make_pipeline(**settings), datetime(first.year, first.month, first.day, 12, tzinfo=BERLIN)
    )
    for hours in [*[0.5] * 40, 72]:
        pipeline.time += 3600 * hours
        hosts = [
            threading.Thread(target=nightly.catch_up, args=[pipeline.context]) for _ in range(2)
        ]
        [one.start() for one in hosts], [one.join() for one in hosts]
    assert sorted(made) == [first + timedelta(day) for day in range(4)]


class Mailbox:
    def __init__(self):
        self.messages = []

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"


def test_notices_are_sent_again_until_they_arrive_and_then_no_more(make_pipeline, monkeypatch):
    calls, answers, mailbox, port = [], [500, 200], Mailbox(), free_port()

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(
                (
                    self.headers["Authorization"],
                    json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
                )
            )
            self.send_response(answers.pop(0))
            self.end_headers()

    monkeypatch.setenv("HOOK_TOKEN", "secret")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Hook) as hook:
        threading.Thread(target=hook.serve_forever, daemon=True).start()
        mail = {
            "host": "127.0.0.1",
            "port": port,
            "security": "none",
            "sender": "a@qc.invalid",
            "recipients": ["b@qc.invalid"],
        }
        webhook = {"url": f"http://127.0.0.1:{hook.server_port}/", "token": {"env": "HOOK_TOKEN"}}
        pipeline = started(
            make_pipeline(audit={"email": mail, "webhook": webhook}), datetime(2027, 1, 4, 12)
        )
        pipeline.time += 15 * 3600
        nightly.catch_up(pipeline.context)
        assert pipeline.rows(AuditRow)[0].unsent == "email webhook"
        (server := Controller(mailbox, "127.0.0.1", port, server_hostname="qc.invalid")).start()
        nightly.catch_up(pipeline.context)
        nightly.catch_up(pipeline.context)
        server.stop()
        hook.shutdown()
    (message,) = mailbox.messages
    assert message["Subject"].startswith("MRI quality audit 2027-01-04: 0 series")
    assert [one.get_filename() for one in message.iter_attachments()] == [
        "audit-2027-01-04.html",
        "audit-2027-01-04.csv",
    ]
    assert [(token, body["date"]) for token, body in calls] == [("Bearer secret", "2027-01-04")] * 2


def test_one_odd_patient_on_a_quiet_day_is_no_drift_but_a_week_of_them_is():
    counts, medians = np.full((1, 70), 2.0), np.random.default_rng(0).normal(1.5, 0.2, (1, 70))
    course = Course([("MR1", "t1", "ghosting")], counts, medians)
    medians[0, -2] = 15
    assert not find_drift(course).shifts
    medians[0, -7:] = 15
    assert find_drift(course).shifts
