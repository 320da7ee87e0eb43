"""Slices that are blank, or clipped at their brightest value."""

from collections.abc import Iterator, Sequence

import numpy as np

from qcnode.domain.errors import UnreadableError
from qcnode.domain.results import Fault, Finding
from qcnode.domain.series import Series
from qcnode.domain.stack import Pixels, Stack
from qcnode.domain.vocabulary import Severity

_FRACTIONS = np.arange(2, 9) / 10  # the ends of a stack are often empty for good reason
_CLIPPED_SHARE = 0.15


def sample(stack: Stack) -> tuple[list[Pixels], list[Finding]]:
    """Slices from the middle of a stack, and a finding if one of them cannot be decoded."""
    readers, slices, findings = stack.typical_volume.slices, [], []
    for index in np.unique((_FRACTIONS * len(readers)).astype(int)):
        try:
            slices.append(readers[index]())
        except UnreadableError as error:
            message = f"Slice {index + 1} could not be used: {error}."
            findings = [Finding(Fault.UNREADABLE_IMAGE, Severity.ERROR, message)]
    return slices, findings


def check_pixels(series: Series, stack: Stack, slices: Sequence[Pixels]) -> Iterator[Finding]:
    severity = Severity.INFO if series.is_localizer else Severity.WARNING
    shown = [one for one in slices if one.min() < one.max()]
    if len(shown) < len(slices):
        message = f"Blank slices: {len(slices) - len(shown)} of the {len(slices)} looked at."
        yield Finding(Fault.BLANK_IMAGE, severity, message)
    # Computed maps are often capped on purpose.
    if shown and stack.acquisition.magnitude and "DERIVED" not in stack.acquisition.image_type:
        share = float(np.median([clipped_share(one) for one in shown]))
        if share > _CLIPPED_SHARE:
            message = (
                f"{share:.0%} of the tissue has the very highest value, so its detail is lost."
            )
            yield Finding(Fault.CLIPPED_IMAGE, severity, message)


def clipped_share(pixels: Pixels) -> float:
    low, high = pixels.min(), pixels.max()
    return float((pixels == high).sum() / (pixels > low + 0.1 * (high - low)).sum())
