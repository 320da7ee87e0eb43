"""Several nodes and workers on one PostgreSQL and one data folder."""

import os

import psycopg

from tests.support.images import evidence, uids, write_head
from tests.support.node import Node
from tests.support.tools import eventually

HANG = """
import multiprocessing, sys, threading
if "spawn_main" in " ".join(sys.orig_argv):
    from qcnode import analyses
    sound = analyses.analyse_series
    analyses.analyse_series = lambda series, site: (
        threading.Event().wait() if "hangs" in series.subject.patient_id else sound(series, site)
    )
"""


def test_two_listeners_share_a_series_and_a_lost_workers_work_is_taken_over(
    tmp_path, postgres, archive
):
    url = postgres.new_database()
    shared = f"""
        data_dir = "{tmp_path}/data"
        database = {{ url = "{url}", takeover_seconds = 6 }}
    """
    first, second = (
        Node(tmp_path / name, archive.destination, settings=shared, quiet_seconds=2)
        for name in "ab"
    )
    split = write_head(tmp_path / "split")
    others = [write_head(tmp_path / str(number), name=str(number)) for number in range(8)]
    with first, second:
        first.send(split[::2])
        second.send(split[1::2])
        assert first.settle().series == {"passed": 1}

        # It never comes back to what it holds, and it was the leader too.
        second.send([path for paths in others for path in paths])
        leader = min(first.status().workers)
        with psycopg.connect(url, autocommit=True) as connection:
            query = "SELECT count(*) FROM series WHERE running_on = %s OR due_at IS NULL"
            while connection.execute(query, [leader]).fetchone()[0] < 2:
                pass
        first.kill()
        assert second.settle().series == {"passed": 9}
        eventually(lambda: leader not in second.status().workers)
    reports = {one.SOPInstanceUID: one for one in archive.objects}.values()
    assert sorted(map(sorted, map(evidence, reports))) == sorted(
        sorted(uids(one)) for one in [split, *others]
    )


def test_a_worker_of_its_own_needs_postgresql(tmp_path):
    assert "needs PostgreSQL" in Node(tmp_path).qcnode("worker").stderr


def test_a_series_that_hangs_its_worker_is_set_aside_while_others_go_on(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(HANG)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with Node(tmp_path, settings="series.timeout_seconds = 3\nweb.enabled = false") as node:
        node.send(write_head(tmp_path / "a", name="hangs") + write_head(tmp_path / "b"))
        status = node.settle(200)
    assert status.series == {"failed": 1, "passed": 1}
    assert "hung 3 times" in status.not_analysed[0].reason
