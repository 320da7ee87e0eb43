"""From a fine-tuned classifier to a model folder, calibrated on held-out slices."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.cluster.vq import kmeans2

from qcnode.analyses.metadata.classifier import embed, unit
from qcnode.analyses.metadata.preprocess import SIZE_PX
from qcnode.inference.models import Model
from qcnode.training.encoder.calibration import calibrate_classifier
from qcnode.training.encoder.classifier import CLASSES, Classifier
from qcnode.training.encoder.slices import Slice, balanced_odds
from qcnode.training.export import export_network, write_description

_PROTOTYPES = 256
_SAMPLE = 2000
_RECOGNISED_FROM_SERIES = 10


def package(
    classifier: Classifier,
    real: Sequence[Slice],
    simulated: Sequence[Slice],
    tuning: Sequence[Slice],
    folder: Path,
) -> None:
    export_network(classifier.encoder, (1, SIZE_PX, SIZE_PX), folder / "encoder.onnx")
    description = {
        "name": "qcnode-classifier",
        "classes": CLASSES,
        "recognised": _recognised(real, simulated),
    }
    write_description(folder, description)

    rng = np.random.default_rng(0)
    familiar = [one for one in (*real, *simulated[::4]) if not one.foreign]
    chosen = rng.choice(
        len(familiar), min(_SAMPLE, len(familiar)), replace=False, p=balanced_odds(familiar)
    )
    embeddings = unit(
        embed(Model(folder), np.stack([familiar[i].image for i in chosen], dtype=np.float32))
    )
    centres, _ = kmeans2(embeddings, np.unique(embeddings[:_PROTOTYPES], axis=0), minit="matrix")
    arrays = {name: value.numpy() for name, value in classifier.heads.state_dict().items()}
    np.savez(folder / "arrays.npz", prototypes=unit(centres).astype(np.float16), **arrays)
    write_description(folder, description | calibrate_classifier(Model(folder), tuning))


def _recognised(real: Sequence[Slice], simulated: Sequence[Slice]) -> dict[str, list[str]]:
    """The classes that it has seen often enough to say when one is absent."""
    recognised = {}
    for head, classes in CLASSES.items():
        series = Counter(label for label, _ in {(one.labels[head], one.series) for one in real})
        made_up = {one.labels[head] for one in simulated}
        recognised[head] = [
            name for name in classes if series[name] >= _RECOGNISED_FROM_SERIES or name in made_up
        ]
    return recognised
