"""What users wait for at the command line, on a usual input and on ten times that."""

from functools import partial

import numpy as np

from benchmarks import inputs
from benchmarks.timing import alone, in_turn
from qcnode.domain.grid import Grid, Image
from qcnode.imaging.nifti import write_nifti
from qcnode.recon.examples import regular_mask, simulate
from qcnode.simulation.samples import head, kidneys
from qcnode.uncertainty.qubrats import curves
from tests.support.qubrats import filtered_in_turn
from tests.support.renal import write_bids
from tests.support.tools import QCNODE, run


def command(name, *arguments):
    def work():
        done = run(*QCNODE, *arguments)
        assert done.returncode < 2, done.stderr

    alone(name, work)


def run_all(folder):
    command("--help", "--help")
    for count in (30, 300, 3000):
        inputs.series(folder / str(count), count)
        command(f"check, one series of {count} images", "check", folder / str(count))
    inputs.study(folder / "body", inputs.neck_to_knee())
    command("check, a neck-to-knee study", "check", folder / "body")

    examination = kidneys(5)[0]
    for times in (2, 20):
        images = Image(
            np.tile(examination.images.voxels, (times, 1, 1, 1)), examination.images.grid
        )
        m0, t1, asl = write_bids(folder, examination.m0, examination.t1_ms, images)
        command(
            f"renal, {12 * times} pairs", "renal", "--m0", m0, "--t1", t1, "--asl", asl, "--json"
        )

    picture, mask = head().volumes[0].slices[0](), regular_mask((128, 128), 3).numpy()
    drawn = simulate([picture / picture.max()] * 9, np.random.default_rng(1))
    kspace = next(one.kspace.numpy() for one in drawn if len(one.kspace) == 6)
    for slices in (1, 10):
        np.savez(folder / "scan.npz", kspace=np.stack([kspace] * slices), mask=mask)
        command(
            f"recon, {slices} of 128 x 128, 6 coils",
            "recon",
            folder / "scan.npz",
            "--out",
            folder / "recon",
        )
    _segmentation(folder)


def _segmentation(folder):
    z, y, x = np.ogrid[-1:1:155j, -1:1:240j, -1:1:240j]
    radius = np.sqrt(x * x + y * y + z * z)
    doubt = 100 * np.exp(-(((radius - 0.25) / 0.1) ** 2))
    arrays = {
        "truth": radius < 0.24,
        "prediction": radius + 0.1 * x < 0.25,
        "uncertainty": doubt.astype(np.uint8),
        "mask": radius < 0.7,
    }
    for kind in (np.uint8, np.float32):
        volumes = (arrays | {"uncertainty": doubt.astype(kind)}).values()
        peer = {"filtering per threshold": partial(filtered_in_turn, *volumes)}
        in_turn(f"QU-BraTS on 240 x 240 x 155, {kind.__name__}", partial(curves, *volumes), peer, 3)
    for name, array in arrays.items():
        write_nifti(
            Image(array.astype(np.uint8), Grid(np.eye(4), array.shape)), folder / f"{name}.nii.gz"
        )
    options = [part for name in arrays for part in (f"--{name}", folder / f"{name}.nii.gz")]
    command("evaluate segmentation on that", "evaluate", "segmentation", "--json", *options)
