"""Checks a series' anatomy and contrast, as its pixels show them, against its header."""

from collections.abc import Sequence

import numpy as np

from qcnode.analyses.metadata.classifier import KIND, Belief, believe, embed, weigh
from qcnode.analyses.metadata.compare import compare
from qcnode.analyses.metadata.preprocess import encoder_input
from qcnode.domain.errors import UnreadableError
from qcnode.domain.results import Fault, Finding, SeriesOutcome
from qcnode.domain.series import Series
from qcnode.domain.stack import Pixels, Stack
from qcnode.domain.vocabulary import Severity
from qcnode.inference.models import Model, Models

# Where in a stack to look. The second round is for stacks that the first leaves in doubt.
_ROUNDS = ((0.5, 0.3, 0.7), (0.4, 0.6, 0.15, 0.85))
_SETTLED = 0.9


def verify(series: Series, models: Models) -> SeriesOutcome:
    model = models[KIND]
    results, findings = [], []
    for stack in series.stacks:
        sample = _Sample(model, stack)
        for fractions in _ROUNDS:
            result, found = compare(
                model, stack, sample.look(fractions), localizer=series.is_localizer
            )
            if not found and min(result.anatomy.confidence, result.contrast.confidence) > _SETTLED:
                break
        if sample.problem and not sample.embeddings:
            found = []  # nothing was seen, which is not the same as a blank image
        if sample.problem:
            message = f"A slice could not be looked at: {sample.problem}."
            found.append(Finding(Fault.UNREADABLE_IMAGE, Severity.ERROR, message))
        results.append(result)
        findings += found
    return SeriesOutcome(
        findings=_one_of_each(findings), stacks=tuple(results), models=(model.version,)
    )


class _Sample:
    """The slices of a stack that have been through the encoder so far."""

    def __init__(self, model: Model, stack: Stack) -> None:
        self._model, self._stack = model, stack
        self._seen: set[int] = set()
        self.embeddings: list[Pixels] = []
        self.problem: str | None = None

    def look(self, fractions: Sequence[float]) -> Belief | None:
        slices = self._stack.typical_volume.slices
        row_mm, column_mm, _ = self._stack.geometry.spacing_mm
        new = {int(fraction * len(slices)) for fraction in fractions} - self._seen
        self._seen |= new
        images = []
        for index in sorted(new):
            try:
                images.append(encoder_input(slices[index](), row_mm / column_mm))
            except UnreadableError as error:
                self.problem = str(error)
        if shown := [image for image in images if image.any()]:
            self.embeddings.extend(embed(self._model, np.stack(shown)))
        if not self.embeddings:
            return None
        return believe(self._model, weigh(self._model, np.stack(self.embeddings)))


def _one_of_each(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Eight echoes with one wrong header are one fault."""
    first: dict[Fault, Finding] = {}
    for finding in sorted(findings, key=lambda one: one.severity is Severity.INFO):
        first.setdefault(finding.code, finding)
    return tuple(first.values())
