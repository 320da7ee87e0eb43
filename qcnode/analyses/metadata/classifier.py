"""What the pixels alone say about anatomy and contrast."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qcnode.domain.stack import Pixels
from qcnode.inference.models import Model
from qcnode.uncertainty.calibration import softmax

KIND = "classifier"
REGIONS = ("brain", "other")
"""Each has its own alarm thresholds, since the model knows the brain so much better."""


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Pooled over the slices of a stack."""

    logits: dict[str, NDArray[np.float64]]
    """By head."""
    likeness: float
    """The mean cosine between a slice's embedding and the nearest of the training data's."""


@dataclass(frozen=True, kw_only=True)
class Belief:
    probabilities: dict[str, dict[str, float]]
    """By head and class."""
    familiar: bool

    def best(self, head: str) -> str:
        return max(self.probabilities[head], key=self.probabilities[head].__getitem__)


def embed(model: Model, slices: Pixels) -> Pixels:
    """From encoder inputs [slice, row, column]."""
    return model.networks[0](slices[:, None])[0]


def weigh(model: Model, embeddings: Pixels) -> Evidence:
    arrays = model.arrays
    pooled = embeddings.mean(axis=0).astype(np.float64)
    heads = [*model.description["classes"], "foreign"]
    return Evidence(
        logits={head: arrays[f"{head}.weight"] @ pooled + arrays[f"{head}.bias"] for head in heads},
        likeness=float((unit(embeddings) @ arrays["prototypes"].T).max(axis=1).mean()),
    )


def believe(model: Model, evidence: Evidence) -> Belief:
    description = model.description
    probabilities = {
        head: dict(
            zip(
                classes,
                softmax(evidence.logits[head] / description["temperature"][head]).tolist(),
                strict=True,
            )
        )
        for head, classes in description["classes"].items()
    }
    foreign = evidence.logits["foreign"][0] > description["foreign_above"]
    return Belief(
        probabilities=probabilities,
        familiar=not foreign and evidence.likeness >= description["unlike_below"],
    )


def region_of(anatomy: str) -> str:
    return anatomy if anatomy in REGIONS else "other"


def unit(vectors: Pixels) -> Pixels:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
