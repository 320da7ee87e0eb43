"""A series of 1,000 images as a volume in memory."""

import dicomsdl
import numpy as np

from benchmarks import inputs
from benchmarks.timing import in_turn
from qcnode.imaging.files import read_files
from qcnode.imaging.series import assemble
from tests.support.tools import run, tool


def run_all(folder):
    paths = inputs.series(folder / "images", 1000)

    def load(instances):
        return assemble(instances).stacks[0].volumes[0].load()

    def by_dicomsdl():
        files = sorted(
            map(dicomsdl.open, map(str, paths)), key=lambda one: one.ImagePositionPatient
        )
        return np.stack([one.pixelData() for one in files])

    peers = {
        "dcm2niix": lambda: run(tool("dcm2niix"), "-w", "1", "-o", folder, folder / "images"),
        "dicomsdl": by_dicomsdl,
    }
    (indexed,), _ = read_files(paths)
    in_turn("received, so its headers have been read", lambda: load(indexed), peers, 3)
    in_turn("from files that were never seen", lambda: load(read_files(paths)[0][0]), peers, 3)
