"""Image quality against the scanner's own record for the protocol."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qcnode.domain.results import Fault, Finding, ImageQuality
from qcnode.domain.vocabulary import Severity

ENOUGH_HISTORY = 20
_OUTLYING_SDS = 4.5


@dataclass(frozen=True)
class _Measure:
    name: str
    worse: int
    """The sign of a change for the worse."""
    least_sd: float
    """On a log scale. A phantom's record is so steady that any change would stand out."""
    offset: float = 0
    """Keeps values near zero from looking far apart on that scale."""


_MEASURES = {
    "snr": _Measure("SNR", -1, 0.05),
    "ghosting": _Measure("Ghosting", 1, 0.1, offset=1),
    "sharpness": _Measure("Sharpness", -1, 0.03),
    "non_uniformity": _Measure("Non-uniformity", 1, 0.06, offset=10),
}


def outliers(quality: ImageQuality | None, history: Sequence[ImageQuality]) -> Iterator[Finding]:
    faults = []
    for key, measure in _MEASURES.items():
        value = getattr(quality, key, None)
        past = [one for record in history if (one := getattr(record, key)) is not None]
        if value is None or len(past) < ENOUGH_HISTORY:
            continue
        logs = np.log(np.maximum(np.add([value, *past], measure.offset), 1e-3))
        centre = np.median(logs[1:])
        sd = max(float(np.median(np.abs(logs[1:] - centre))) / 0.6745, measure.least_sd)
        if measure.worse * (logs[0] - centre) > _OUTLYING_SDS * sd:
            faults.append(f"{measure.name} is {value:.3g}, against a usual {np.median(past):.3g}.")
    if faults:
        lead = f"Far worse than this scanner's last {len(history)} series of this protocol."
        message = " ".join([lead, *faults])
        yield Finding(Fault.QUALITY_OUTLIER, Severity.WARNING, message)
