"""Which Dixon channel an image is, by each vendor's convention or by its echo time."""

import math
import re
from collections.abc import Sequence

from qcnode.domain.stack import Acquisition
from qcnode.domain.vocabulary import Contrast

_FAT_SHIFT_HZ_PER_T = 146.0
_BY_IMAGE_TYPE = {
    Contrast.DIXON_W: {"W", "WATER"},
    Contrast.DIXON_F: {"F", "FAT"},
    Contrast.DIXON_IP: {"IP", "IN_PHASE", "INPHASE"},
    Contrast.DIXON_OP: {"OP", "OUT_PHASE", "OPP_PHASE", "OUT_OF_PHASE", "OUTPHASE"},
}
_BY_DESCRIPTION = {
    Contrast.DIXON_W: re.compile(r"^water:|_w$|dixon.*_water$"),
    Contrast.DIXON_F: re.compile(r"^fat:|_f$|dixon.*_fat$"),
    Contrast.DIXON_IP: re.compile(r"^inphase:|_in$"),
    Contrast.DIXON_OP: re.compile(r"^outphase:|_opp$"),
}
_DUAL_ECHO = re.compile(
    r"(?<![a-z])(in[ _/+-]*(opp?|out)|(opp?|out)[ _/+-]*in|(in|opp|out)[ _-]*(of[ _-])?phase"
    r"|ip[ _/+-]*op|dual[ _-]*(echo|ffe))",
    re.IGNORECASE,
)
_MAPS = {"FAT_FRACTION", "FF", "FATFRAC", "R2_STAR", "T2_STAR", "R2_STAR_MAP", "T2_STAR_MAP"}


def declared_channel(image_type: Sequence[str], description: str) -> Contrast | None:
    kinds = set(image_type[2:])
    if kinds & _MAPS:
        return None
    for channel, words in _BY_IMAGE_TYPE.items():
        if kinds & words:
            return channel
    words_of = description.lower()
    return next((one for one, pattern in _BY_DESCRIPTION.items() if pattern.search(words_of)), None)


def channels_by_echo(echoes: Sequence[Acquisition]) -> list[Contrast] | None:
    """Name the two echoes of a dual gradient echo if one is in phase and the other opposed.

    An echo in a series of its own is named only if its description says that it is one of these.
    """
    if len(echoes) > 2 or (len(echoes) == 1 and not _DUAL_ECHO.search(echoes[0].description)):
        return None
    channels = []
    for echo in echoes:
        names = f"{echo.description} {echo.protocol}".lower()
        if echo.dixon or not (echo.echo_ms and echo.field_t) or re.search(r"map|\bb0", names):
            return None
        if "GR" not in echo.scanning_sequence or echo.echo_ms > 7.5:
            return None
        alignment = math.cos(2 * math.pi * _FAT_SHIFT_HZ_PER_T * echo.field_t * echo.echo_ms / 1000)
        if abs(alignment) < 0.6:
            return None
        channels.append(Contrast.DIXON_IP if alignment > 0 else Contrast.DIXON_OP)
    return channels if len({*channels}) == len(echoes) else None
