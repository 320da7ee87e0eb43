"""A series' parameters against those of its protocol's reference."""

from collections.abc import Iterator

from qcnode.domain.results import Fault, Finding, Parameters
from qcnode.domain.series import Series
from qcnode.domain.vocabulary import Severity
from qcnode.settings.analysis import Tolerances

_NAMES = {
    "repetition_ms": "TR",
    "echo_ms": "TE",
    "inversion_ms": "TI",
    "flip_degrees": "flip angle",
    "bandwidth_hz": "pixel bandwidth",
    "averages": "number of averages",
    "echo_train": "echo train length",
    "pixel_mm": "pixel size",
    "slice_mm": "slice spacing",
    "b_value": "highest b-value",
    "volumes": "number of volumes",
    "phase_direction": "phase direction",
    "fat_suppression": "fat suppression",
    "plane": "plane",
    "coil": "coil",
}


def parameters(series: Series) -> Parameters:
    """Not the number of slices or the matrix, which operators rightly fit to each patient."""
    stack = min(series.stacks, key=lambda one: (one.short_by, one.acquisition.echo_ms or 0))
    acquisition, geometry = stack.acquisition, stack.geometry
    values = {key: getattr(acquisition, key, None) for key in _NAMES} | {
        "pixel_mm": round(max(geometry.spacing_mm[:2]), 3),
        "slice_mm": round(geometry.spacing_mm[2], 3),
        "b_value": stack.typical_volume.b_value,
        "volumes": float(sum(len(one.volumes) for one in series.stacks)),
        "fat_suppression": "on" if acquisition.fat_suppression else "off",
        "plane": geometry.plane.value,
    }
    return {key: value for key, value in values.items() if value}


def deviations(
    scanned: Parameters, reference: Parameters | None, tolerances: Tolerances
) -> Iterator[Finding]:
    if reference is not None and (changes := differences(scanned, reference, tolerances)):
        message = f"It departs from its protocol's reference: {'; '.join(changes.values())}."
        yield Finding(Fault.PROTOCOL_DEVIATION, Severity.WARNING, message)


def differences(
    scanned: Parameters, reference: Parameters, tolerances: Tolerances
) -> dict[str, str]:
    changes = {}
    for key, name in _NAMES.items():
        value, wanted = scanned.get(key), reference.get(key)
        if isinstance(value, int | float) and isinstance(wanted, int | float):
            differs = abs(value - wanted) > getattr(tolerances, key) / 100 * abs(wanted) + 1e-9
        else:
            differs = value != wanted
        if differs:
            changes[key] = f"{name} is {_shown(key, value)}, not {_shown(key, wanted)}"
    return changes


def in_words(scanned: Parameters) -> dict[str, str]:
    return {name: _shown(key, scanned[key]) for key, name in _NAMES.items() if key in scanned}


def _shown(key: str, value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or "absent"
    units = {"ms": " ms", "mm": " mm", "hz": " Hz", "degrees": "°"}
    return f"{value:g}{units.get(key.rpartition('_')[2], '')}"
