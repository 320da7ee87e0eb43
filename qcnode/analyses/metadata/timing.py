"""The contrast that a sequence's physics gives, whatever it is called."""

from qcnode.domain.stack import Acquisition
from qcnode.domain.vocabulary import Contrast


def contrast_by_timing(acquisition: Acquisition) -> Contrast | None:
    """Only where the timing leaves no doubt."""
    tr, te, ti = acquisition.repetition_ms, acquisition.echo_ms, acquisition.inversion_ms or 0
    sequence = acquisition.scanning_sequence
    if not (tr and te):
        return None
    if "EP" in sequence:
        return Contrast.BOLD if "SE" not in sequence and 20 <= te <= 45 and not ti else None
    if "GR" in sequence and "SE" not in sequence:
        prepared = 400 <= ti <= 1300
        steep = 50 < tr < 400 and (acquisition.flip_degrees or 0) >= 60
        return Contrast.T1 if te < 8 and (prepared or steep) else None
    candidates = {
        Contrast.FLAIR: ti >= 1400 and te >= 60,
        Contrast.STIR: 100 <= ti <= 280 and tr >= 1500 and "IR" in sequence,
        Contrast.T1: te <= 30 and (500 <= ti < 1400 or (250 <= tr <= 900 and not ti)),
        Contrast.T2: te >= 70 and tr >= 1000 and ti < 300 and ("IR" not in sequence or ti > 0),
        Contrast.PD: te <= 45 and tr >= 1800 and ti < 300,
    }
    return next((contrast for contrast, fits in candidates.items() if fits), None)


def timing_in_words(acquisition: Acquisition) -> str:
    times = {
        "TR": acquisition.repetition_ms,
        "TE": acquisition.echo_ms,
        "TI": acquisition.inversion_ms,
    }
    return ", ".join(f"{name} {value:g} ms" for name, value in times.items() if value)
