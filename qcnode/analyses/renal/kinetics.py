"""From the labelled share of M0 to blood flow in mL/100 g/min.

The constants and the consensus formulas are those of Nery et al. (MAGMA, 2020). The full model is
that of Buxton et al. (1998).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qcnode.domain.grid import Floats
from qcnode.domain.labelling import Labelling, Scheme

_PARTITION = 0.9
_EFFICIENCY = {Scheme.PCASL: 0.85, Scheme.FAIR: 0.95}
_PER_SUPPRESSION_PULSE = 0.93


def efficiency(labelling: Labelling) -> float:
    """One that is stated below the consensus value already includes what suppression costs."""
    stated = labelling.efficiency or _EFFICIENCY[labelling.scheme]
    if stated < _EFFICIENCY[labelling.scheme]:
        return stated
    return stated * _PER_SUPPRESSION_PULSE ** (labelling.suppression_pulses or 0)


def blood_t1_s(field_t: float) -> float:
    return 1.65 if field_t > 2.2 else 1.48


@dataclass(frozen=True, kw_only=True)
class Kinetics:
    labelling: Labelling
    blood_t1_s: float
    tissue_t1_s: float

    @property
    def method(self) -> str:
        scheme, transit_s = self.labelling.scheme, self.labelling.transit_s
        if transit_s is None:
            return f"{scheme}, consensus formula"
        return f"{scheme}, Buxton model with a transit time of {transit_s:g} s"

    def flow(self, signal: ArrayLike, later_s: ArrayLike = 0) -> Floats:
        """`signal` is control less label, over M0. `later_s` is added to the delay."""
        labelling, blood = self.labelling, self.blood_t1_s
        delay_s = labelling.delay_s + np.asarray(later_s)
        bolus_s = labelling.duration_s
        if labelling.scheme is Scheme.PCASL:
            bolus_s = blood * (1 - np.exp(-bolus_s / blood))
        scale = 6000 * _PARTITION * np.exp(delay_s / blood) / (2 * efficiency(labelling) * bolus_s)
        flow = np.asarray(signal) * scale
        # The signal is nearly proportional to flow, so this settles in a few rounds.
        for _ in range(0 if labelling.transit_s is None else 10):
            near = np.clip(flow, 1, 2000)
            flow = np.asarray(signal) * near / self.signal(near, later_s)
        return np.asarray(flow)

    def signal(self, flow: ArrayLike, later_s: ArrayLike = 0) -> Floats:
        """By the Buxton model."""
        labelling, blood = self.labelling, self.blood_t1_s
        continuous, transit = labelling.scheme is Scheme.PCASL, labelling.transit_s or 0
        perfusion = np.asarray(flow) / 6000 / _PARTITION
        decay = 1 / self.tissue_t1_s + perfusion
        since = (
            labelling.delay_s + np.asarray(later_s) + labelling.duration_s * continuous - transit
        )
        arrived = np.clip(since, 0, labelling.duration_s)
        rate = decay if continuous else decay - 1 / blood + 1e-12
        delivered = np.exp(-rate * since) * np.expm1(rate * arrived) / rate
        in_blood = np.exp(-(transit + since * (not continuous)) / blood)
        return np.asarray(2 * efficiency(labelling) * perfusion * in_blood * delivered)
