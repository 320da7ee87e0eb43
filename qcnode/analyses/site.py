"""What the analyses know besides the images."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from qcnode.domain.results import ImageQuality, Parameters
from qcnode.inference.models import Models
from qcnode.settings import Settings
from qcnode.settings.analysis import Checks, Renal


@dataclass(frozen=True)
class Site:
    models: Models
    checks: Checks = field(default_factory=Checks)
    renal: Renal = field(default_factory=Renal)
    history: Sequence[ImageQuality] = ()
    """Of the latest series of the same scanner and protocol."""
    reference: Parameters | None = None
    """Of the series that was made the reference for this protocol."""

    @classmethod
    def of(cls, settings: Settings) -> "Site":
        return cls(
            Models(settings.models_dir, settings.learnt_dir), settings.checks, settings.renal
        )
