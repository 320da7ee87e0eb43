"""Checks a series' anatomy and contrast, as its pixels show them, against its header."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from qcnode.analyses.metadata.classifier import KIND, Belief, believe, embed, weigh
from qcnode.analyses.metadata.compare import compare
from qcnode.analyses.metadata.preprocess import encoder_input
from qcnode.analyses.metadata.rules import load_rules
from qcnode.analyses.site import Site
from qcnode.domain.errors import UnreadableError
from qcnode.domain.results import Embedding, SeriesOutcome, telling
from qcnode.domain.series import Series
from qcnode.domain.stack import Pixels, Stack
from qcnode.inference.models import Model

# Where in a stack to look, and how sure that must leave us not to look further. The channels of a
# Dixon study all show one body, so each starts with a single slice.
_ROUNDS = {(0.5, 0.3, 0.7): 0.9, (0.4, 0.6, 0.2, 0.8): 0.0}
_DIXON_ROUNDS = {(0.5,): 0.0, **_ROUNDS}


def verify(series: Series, site: Site) -> SeriesOutcome:
    model, rules = site.models[KIND], load_rules(site.checks.rules_file)
    results, findings, samples = [], [], []
    for stack in series.stacks:
        samples.append(sample := _Sample(model, stack))
        for fractions, enough in (_DIXON_ROUNDS if stack.acquisition.dixon else _ROUNDS).items():
            belief = sample.look(fractions)
            result, found = compare(model, rules, stack, belief, localizer=series.is_localizer)
            if not found and min(result.anatomy.confidence, result.contrast.confidence) > enough:
                break
        results.append(result)
        findings += found
    return SeriesOutcome(
        findings=tuple(findings),
        stacks=tuple(results),
        models=(model.version,),
        embedding=samples[telling(results)].embedding,
    )


class _Sample:
    """The slices of a stack that have been through the encoder so far."""

    def __init__(self, model: Model, stack: Stack) -> None:
        self._model, self._stack = model, stack
        self._seen: set[int] = set()
        self._embeddings: list[Pixels] = []

    @property
    def embedding(self) -> Embedding | None:
        if not self._embeddings:
            return None
        return Embedding(self._model.encoder, tuple(np.mean(self._embeddings, axis=0).tolist()))

    def look(self, fractions: Sequence[float]) -> Belief | None:
        slices = self._stack.typical_volume.slices
        row_mm, column_mm, _ = self._stack.geometry.spacing_mm
        new = {int(fraction * len(slices)) for fraction in fractions} - self._seen
        self._seen |= new
        images = []
        for index in sorted(new):
            with suppress(UnreadableError):  # the check of the pixels reports it
                images.append(encoder_input(slices[index](), row_mm / column_mm))
        if shown := [image for image in images if image.any()]:
            self._embeddings.extend(embed(self._model, np.stack(shown)))
        if not self._embeddings:
            return None
        return believe(self._model, weigh(self._model, np.stack(self._embeddings)))
