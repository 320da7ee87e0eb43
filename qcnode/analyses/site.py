"""What the analyses know besides the images."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from qcnode.domain.results import ImageQuality, Parameters
from qcnode.inference.models import Models
from qcnode.settings import Checks


@dataclass(frozen=True)
class Site:
    models: Models
    checks: Checks = field(default_factory=Checks)
    history: Sequence[ImageQuality] = ()
    """Of the latest series of the same scanner and protocol."""
    reference: Parameters | None = None
    """Of the series that was made the reference for this protocol."""
