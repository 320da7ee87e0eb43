"""From an examination to published values, maps, and the findings that explain them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from qcnode.analyses.renal import views
from qcnode.analyses.renal.cascade import find_kidneys
from qcnode.analyses.renal.figures import draw
from qcnode.analyses.renal.perfusion import Reading, read_kidney
from qcnode.domain.asl import Examination
from qcnode.domain.grid import CORONAL, Image
from qcnode.domain.results import Fault, Figure, Finding, Measurement, Withheld
from qcnode.domain.vocabulary import MapKind, Quantity, Severity
from qcnode.inference.models import Model
from qcnode.uncertainty.calibration import Calibration

SIDES = {
    "left": Quantity.RENAL_CORTEX_PERFUSION_LEFT,
    "right": Quantity.RENAL_CORTEX_PERFUSION_RIGHT,
}
_HIGHEST_FLOW = 900
_NO_SIGNAL, _LEAST_SNR = 0.4, 2.5
_MOST_CORTEX = 0.85
_LEAST_AGREEMENT = 0.88
_MOST_MOVEMENT_MM = 9
_MOST_REJECTED = 0.3


@dataclass
class Perfusion:
    measurements: list[Measurement] = field(default_factory=list)
    withheld: list[Withheld] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    figures: tuple[Figure, ...] = ()
    maps: dict[MapKind, Image] = field(default_factory=dict)
    """On the M0's grid."""

    def withhold(self, side: str, fault: Fault, severity: Severity, why: str) -> None:
        self.withheld.append(Withheld(SIDES[side], fault))
        self.findings.append(
            Finding(fault, severity, f"The {side} kidney was not measured: {why}.")
        )


def measure_perfusion(model: Model, examination: Examination) -> Perfusion:
    m0, result = examination.m0.turned(CORONAL), Perfusion()
    kidneys = {one.side: one for one in find_kidneys(model, m0, examination.t1_ms)}
    readings = []
    for side in SIDES:
        if side not in kidneys:
            severity = Severity.INFO if kidneys else Severity.WARNING
            result.withhold(side, Fault.NOT_MEASURED, severity, "none was found on that side")
        elif not (reading := read_kidney(examination, kidneys[side])):
            why = "too little cortex was found where M0, T1 map and labelled images overlap"
            result.withhold(side, Fault.UNCERTAIN_MASK, Severity.WARNING, why)
        elif reading.kidney.cortex_share > _MOST_CORTEX:
            why = "what was found there shows no medulla, so it may be spleen or liver"
            result.withhold(side, Fault.UNCERTAIN_MASK, Severity.WARNING, why)
        elif abs(reading.snr) < _NO_SIGNAL:
            result.withhold(
                side, Fault.LOW_SNR, Severity.WARNING, "its signal is lost in the noise"
            )
        elif not 0 < reading.estimate.mean < _HIGHEST_FLOW:
            why = (
                f"its flow comes out as {reading.estimate.mean:.0f} mL/100g/min. Check the order "
                "of control and label, the timing, and that M0 is on the same scale"
            )
            result.withhold(side, Fault.NOT_MEASURED, Severity.WARNING, why)
        else:
            readings.append(reading)
            _publish(result, model, reading)
    if readings:
        result.figures, result.maps = draw(m0, readings), _maps(examination.m0, readings)
    return result


def _publish(result: Perfusion, model: Model, reading: Reading) -> None:
    side = reading.kidney.side
    calibration = Calibration(**model.description["calibration"])
    measurement = calibration.measurement(SIDES[side], reading.estimate)
    doubts = dict(_doubts(reading))
    if measurement.uncertain and not doubts:
        doubts[Fault.UNCERTAIN_MEASUREMENT] = "masks and pairs disagree much more than is usual"
    result.measurements.append(replace(measurement, uncertain=bool(doubts), method=reading.method))
    result.findings += [
        Finding(fault, Severity.WARNING, f"The {side} kidney's flow is uncertain: {why}.")
        for fault, why in doubts.items()
    ]


def _doubts(reading: Reading) -> Iterator[tuple[Fault, str]]:
    total = reading.pairs + reading.rejected
    if reading.snr < _LEAST_SNR:
        yield Fault.LOW_SNR, f"the SNR of its cortex is {reading.snr:.1f} after averaging"
    if reading.movement_mm > _MOST_MOVEMENT_MM or reading.rejected > _MOST_REJECTED * total:
        rejected = f"{reading.rejected} of {total} pairs were rejected"
        yield Fault.MOTION, f"it moved by {reading.movement_mm:.0f} mm on average, and {rejected}"
    if reading.kidney.agreement < _LEAST_AGREEMENT:
        yield Fault.UNCERTAIN_MASK, "the networks disagree about where its cortex lies"
    if reading.guess:
        yield Fault.UNCERTAIN_MEASUREMENT, reading.guess


def _maps(m0: Image, readings: list[Reading]) -> dict[MapKind, Image]:
    labels, flow = np.zeros((2, *m0.grid.shape), np.float32)
    for one in readings:
        layers = np.array([one.cortex, one.kidney.outlines.mean(axis=0), one.flow], np.float32)
        cortex, outline, values = views.seen(Image(layers, one.kidney.grid), m0.grid)
        labels[cortex > 0.5] = 1 + list(SIDES).index(one.kidney.side)
        flow[outline > 0.5] = values[outline > 0.5]
    return {MapKind.RENAL_CORTEX: Image(labels, m0.grid), MapKind.RENAL_FLOW: Image(flow, m0.grid)}
