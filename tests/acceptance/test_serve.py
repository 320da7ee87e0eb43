import json
import os
import signal
import stat
from pathlib import Path

from qcnode.app.archive import Archive
from qcnode.domain.errors import PeerError
from qcnode.network.sender import echo
from tests.support.images import evidence, uids, write_head
from tests.support.node import Node
from tests.support.tools import eventually


def answers(node):
    try:
        echo("TEST", node.peer)
    except PeerError:
        return False
    return True


def test_an_administrators_first_steps(tmp_path):
    write_head(tmp_path / "images")
    with Node(tmp_path) as node:
        qcnode = node.qcnode
        assert f"only kept in {node.data / 'results'}" in node.log.read_text()
        assert qcnode("echo").returncode == 0
        assert "stored 5 of 5" in qcnode("send", tmp_path / "images").stdout
        assert json.loads(qcnode("status", "--json").stdout)["instances"] == 5
        node.settle()
        assert "5 instances, 1 series, 1 reports" in qcnode("status").stdout
        assert len(list(node.data.glob("results/*/report-*.dcm"))) == 1
        assert not [one for one in node.data.rglob("*") if one.stat().st_mode & stat.S_IRWXO]
        second = qcnode("serve")
        assert (second.returncode, "another node" in second.stderr) == (2, True)

        children = node.children()
        node.process.terminate()
        assert node.process.wait(30) == 0
        assert not [pid for pid in children if Path(f"/proc/{pid}").exists()]
        assert qcnode("echo").returncode == 1


def test_a_kill_loses_no_image_and_no_report(tmp_path):
    paths, archive = write_head(tmp_path / "images"), Archive()
    node = Node(tmp_path, archive.destination, quiet_seconds=3)
    with node:
        node.send(paths[:3])
    assert node.status().instances == 3
    with node:
        node.send(paths[3:])
        eventually(lambda: node.status().reports)
    with archive, node:
        node.settle()
    assert [evidence(report) for report in archive.objects] == [uids(paths)]


def test_dead_children_are_replaced_and_none_outlives_the_node(tmp_path, archive):
    with Node(tmp_path, archive.destination) as node:
        first = node.children()
        for pid in first:
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: node.log.read_text().count("has died") == 3 and answers(node))
        node.send(write_head(tmp_path / "images"))
        node.settle()
        assert len(archive.objects) == 1
        node.process.kill()
        eventually(lambda: not answers(node))


def test_an_association_for_each_image_gives_one_report(tmp_path, archive):
    paths = write_head(tmp_path / "images")
    with Node(tmp_path, archive.destination, quiet_seconds=3) as node:
        for path in paths:
            node.send([path])
        node.settle()
    assert [evidence(report) for report in archive.objects] == [uids(paths)]
