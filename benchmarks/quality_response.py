"""How the quality measures respond to simulated faults on real slices.

python -m benchmarks.quality_response slices/manifest.csv
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from qcnode.analyses.quality.history import outliers
from qcnode.analyses.quality.measures import measure_quality
from qcnode.analyses.quality.pixels import clipped_share
from qcnode.simulation import artefacts
from qcnode.spreadsheets import read_table

RNG = np.random.default_rng(0)
FAULTS = {
    "Noise, 5% of bright tissue": lambda image: artefacts.with_noise(image, 0.05, RNG),
    "Ghost, 15%": lambda image: artefacts.with_ghost(image, 0.15),
    "Motion, SD 2 pixels": lambda image: artefacts.with_motion(image, 2, RNG),
    "Shading, 70% across": lambda image: artefacts.with_shading(image, 0.7),
}
MEASURES = ("snr", "ghosting", "sharpness", "non_uniformity")


def main(manifest):
    rows = [row for row in read_table(manifest, {"file"}) if row["modality"] == "MR"]

    def load(chosen):
        series = {row["series_id"]: row for row in chosen}.values()
        return [
            np.asarray(Image.open(manifest.parent / row["file"]).convert("F")) for row in series
        ]

    images = load(row for row in rows if row["split"] != "train")
    clean = [measure_quality([image]) for image in images]
    print(f"{len(images)} slices; most clipped: {max(map(clipped_share, images)):.0%}")
    print("Median ratio to the clean slice, and the share of slices on which it rose:")
    for name, fault in FAULTS.items():
        spoiled = [measure_quality([fault(image)]) for image in images]
        cells = []
        for key in MEASURES:
            pairs = [
                (getattr(a, key, None), getattr(b, key, None))
                for a, b in zip(clean, spoiled, strict=True)
            ]
            ratios = np.array([after / before for before, after in pairs if before and after])
            cells.append(
                f"{key} {np.median(ratios):.2f} ({(ratios > 1).mean():.0%} of {len(ratios)})"
            )
        print(f"  {name}: {', '.join(cells)}")

    protocol = load(row for row in rows if (row["source"], row["contrast"]) == ("ixi", "T2"))
    history, later = [measure_quality([image]) for image in protocol[:60]], protocol[60:]
    print(f"Flagged against 60 other people's IXI T2 slices, of {len(later)}:")
    for name, fault in {"No fault": lambda image: image, **FAULTS}.items():
        flags = [any(outliers(measure_quality([fault(image)]), history)) for image in later]
        print(f"  {name}: {np.mean(flags):.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
