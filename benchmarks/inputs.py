from qcnode.simulation.dicom import write_study
from qcnode.simulation.samples import dixon, head, made_up
from qcnode.simulation.scanner import Protocol
from tests.support.images import write_head
from tests.support.tools import run, tool


def series(folder, count, name="head"):
    return write_head(folder, head(slices=tuple(range(count))), name)


def neck_to_knee(slice_mm=4.5, seed=0):
    """Four channels at each station, at about UK Biobank's resolution."""
    return dixon(Protocol(pixel_mm=2.23, slice_mm=slice_mm, station_mm=230), seed)[0]


def study(folder, stacks, name="body"):
    return write_study(stacks, made_up(name), folder)


def store(peer, paths, *options, prefix=("env", "TCP_NODELAY=1")):
    done = run(*prefix, tool("storescu"), "--required", *options, peer.host, peer.port, *paths)
    assert done.returncode == 0, done.stderr
