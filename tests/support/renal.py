"""Renal ASL examinations as BIDS files."""

import json

import numpy as np
from scipy import ndimage

from qcnode.domain.grid import Image
from qcnode.imaging.nifti import read_nifti, write_nifti

SIDECAR = {
    "ArterialSpinLabelingType": "PCASL",
    "LabelingDuration": 1.5,
    "PostLabelingDelay": 1.5,
    "MagneticFieldStrength": 3,
    "BackgroundSuppression": True,
    "BackgroundSuppressionNumberPulses": 2,
}


def write_bids(folder, m0, t1_ms, images, **changes):
    """Returns the three files. None takes a key out of the sidecar."""
    paths = [folder / f"sub_{name}.nii.gz" for name in ("m0scan", "T1map", "asl")]
    for image, path in zip((m0, t1_ms, images), paths, strict=True):
        write_nifti(image, path)
    sidecar = {key: value for key, value in (SIDECAR | changes).items() if value is not None}
    (folder / "sub_asl.json").write_text(json.dumps(sidecar))
    pairs = "control\nlabel\n" * (len(images.voxels) // 2)
    (folder / "sub_aslcontext.tsv").write_text(f"volume_type\n{pairs}")
    return paths


def ibeat(real_data):
    """Its real M0, a T1 map simulated from its labels, and its simulated pairs."""
    folder = real_data / "renal"
    m0 = read_nifti(folder / "ibeat_asl/m0.nii.gz")
    cortex, medulla = read_nifti(folder / "ibeat_asl/tissue_fractions.nii.gz").voxels
    rng = np.random.default_rng(0)
    around = 900 + 1500 * ndimage.gaussian_filter(rng.standard_normal(cortex.shape), 1.5)
    t1 = 1376 * cortex + 1651 * medulla + around * (1 - cortex - medulla)
    t1 += rng.normal(0, 40, t1.shape)
    return (
        m0,
        Image(t1.astype(np.float32), m0.grid),
        read_nifti(folder / "simulated_pairs/ibeat_pcasl_asl.nii.gz"),
    )
