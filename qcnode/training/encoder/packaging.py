"""From a fine-tuned classifier to a model folder, calibrated on held-out slices."""

import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.cluster.vq import kmeans2

from qcnode.analyses.metadata.classifier import unit
from qcnode.analyses.metadata.preprocess import SIZE_PX
from qcnode.inference.models import Model
from qcnode.training.encoder.calibration import calibrate_classifier
from qcnode.training.encoder.classifier import Classifier
from qcnode.training.encoder.probe import embeddings_of, fit_probe
from qcnode.training.encoder.slices import CLASSES, Slice, balanced_odds
from qcnode.training.export import export_network, write_description

_PROTOTYPES = 256
_SAMPLE = 2500
_PRIOR_REMOVED = 0.3
_RECOGNISED_FROM_SERIES = 10


def package(
    classifier: Classifier,
    real: Sequence[Slice],
    simulated: Sequence[Slice],
    tuning: Sequence[Slice],
    folder: Path,
) -> None:
    familiar = [one for one in (*real, *simulated[::4]) if not one.foreign]
    embeddings = embeddings_of(classifier.encoder, familiar)
    # Few slices say whether fat is suppressed, so that head is fitted afterwards.
    classifier.heads["fat"] = fit_probe(embeddings, familiar, "fat")
    for head in ("anatomy", "contrast"):  # so that a rare class does not lose for being rare
        counts = Counter(one.labels[head] for one in familiar)
        sizes = torch.tensor([counts[name] + 5.0 for name in CLASSES[head]])
        classifier.heads[head].get_parameter("bias").data -= _PRIOR_REMOVED * sizes.log()
    arrays = {name: value.numpy() for name, value in classifier.heads.state_dict().items()}

    count = min(_SAMPLE, len(familiar))
    sample = unit(
        embeddings.numpy()[
            np.random.default_rng(0).choice(
                len(familiar), count, replace=False, p=balanced_odds(familiar)
            )
        ]
    )
    with warnings.catch_warnings(action="ignore"):  # a centre that loses its points stays put
        centres, _ = kmeans2(sample, sample[:_PROTOTYPES], minit="matrix")

    export_network(classifier.encoder.cpu(), (1, SIZE_PX, SIZE_PX), folder / "encoder.onnx")
    np.savez(folder / "arrays.npz", prototypes=unit(centres).astype(np.float16), **arrays)
    description = {
        "name": "qcnode-classifier",
        "classes": CLASSES,
        "recognised": _recognised(real, simulated),
    }
    write_description(folder, description)
    write_description(folder, description | calibrate_classifier(Model(folder), tuning))


def _recognised(real: Sequence[Slice], simulated: Sequence[Slice]) -> dict[str, list[str]]:
    """The classes that it has seen often enough to say when one is absent."""
    recognised = {}
    for head, classes in CLASSES.items():
        series = Counter(label for label, _ in {(one.labels[head], one.series) for one in real})
        # Simulated anatomy stands in for too few people, but a Dixon channel is physics.
        made_up = {one.labels[head] for one in simulated if one.labels[head].startswith("DIXON")}
        recognised[head] = [
            name for name in classes if series[name] >= _RECOGNISED_FROM_SERIES or name in made_up
        ]
    return recognised
