"""How an image was made, from classic, Enhanced and vendors' private elements."""

import re

from qcnode.domain.stack import Acquisition
from qcnode.imaging.asl import ASL_KEYS, read_labelling, read_role
from qcnode.imaging.dixon import declared_channel
from qcnode.imaging.tags import Key, Tags

_SIEMENS_B_VALUE = (0x0019, "SIEMENS MR HEADER", 0x0C, "IS")
_GE_B_VALUE = (0x0043, "GEMS_PARM_01", 0x39, "IS")
_PHILIPS_B_VALUE = (0x2001, "PHILIPS IMAGING DD 001", 0x03, "FL")
_UIH_B_VALUE = (0x0065, "IMAGE PRIVATE HEADER", 0x09, "FD")
_GE_COMPONENT = (0x0043, "GEMS_PARM_01", 0x2F, "SS")
_PHILIPS_SCALE_SLOPE = (0x2005, "PHILIPS MR IMAGING DD 001", 0x0E, "FL")
SIEMENS_IMAGE_TYPE = (0x0021, "SIEMENS MR SDI 02", 0x75, "CS")

_NOT_MAGNITUDE = {"P", "PHASE", "PHASE MAP", "R", "REAL", "I", "IMAGINARY", "FIELD_MAP", "SW_P"}
_FAT_SUPPRESSION = {"FS", "SFS", "FSA_GEMS", "FSL_GEMS"}
_NO_AGENT = {"", "NO", "NONE", "N", "0", "NATIVE", "NATIV", "WITHOUT", "N/A"}


def read_acquisition(tags: Tags) -> Acquisition:
    image_type = tags.texts("FrameType") or tags.texts("ImageType")
    extra = (*tags.texts(SIEMENS_IMAGE_TYPE), *tags.texts("AcquisitionContrast"))
    image_type = tuple(word.upper() for word in (*image_type, *extra))
    description = tags.text("SeriesDescription")
    component = tags.text("ComplexImageComponent")
    magnitude = not (_NOT_MAGNITUDE & {*image_type[2:], component} or tags.number(_GE_COMPONENT))
    sequence = _scanning_sequence(tags)
    return Acquisition(
        description=description,
        protocol=tags.text("ProtocolName"),
        sequence_name=tags.text("SequenceName", "PulseSequenceName"),
        body_part=tags.text("BodyPartExamined").upper() or _anatomic_region(tags),
        coil=tags.text("ReceiveCoilName"),
        image_type=image_type,
        scanning_sequence=sequence,
        field_t=_field_t(tags),
        repetition_ms=tags.number("RepetitionTime") or None,
        echo_ms=tags.number("EffectiveEchoTime", "EchoTime") or None,
        inversion_ms=tags.number("InversionTimes", "InversionTime") or None,
        flip_degrees=tags.number("FlipAngle") or None,
        bandwidth_hz=tags.number("PixelBandwidth"),
        averages=tags.number("NumberOfAverages"),
        echo_train=tags.number("EchoTrainLength"),
        phase_direction=tags.text("InPlanePhaseEncodingDirection")[:3],
        fat_suppression=bool(_FAT_SUPPRESSION & {*tags.texts("ScanOptions")})
        or "FAT" in tags.text("SpectrallySelectedSuppression"),
        contrast_agent=tags.text("ContrastBolusAgent").upper() not in _NO_AGENT
        or tags.text("ContrastBolusAgentAdministered") == "YES",
        magnitude=magnitude,
        dixon=declared_channel(image_type, description) if magnitude else None,
        asl_role=read_role(tags, image_type, description),
        labelling=read_labelling(tags),
    )


ACQUISITION_KEYS: tuple[Key, ...] = (
    *("FrameType", "ImageType", "AcquisitionContrast", "ComplexImageComponent"),
    *("SeriesDescription", "ProtocolName", "SequenceName", "PulseSequenceName"),
    *("BodyPartExamined", "AnatomicRegionSequence", "ReceiveCoilName", "MagneticFieldStrength"),
    *("ScanningSequence", "EchoPulseSequence", "EchoPlanarPulseSequence", "InversionRecovery"),
    *("RepetitionTime", "EffectiveEchoTime", "EchoTime", "InversionTimes", "InversionTime"),
    *("FlipAngle", "ContrastBolusAgent", "ContrastBolusAgentAdministered"),
    *("PixelBandwidth", "NumberOfAverages", "EchoTrainLength", "InPlanePhaseEncodingDirection"),
    *("ScanOptions", "SpectrallySelectedSuppression"),
    *(SIEMENS_IMAGE_TYPE, _GE_COMPONENT, *ASL_KEYS),
)
"""All that `read_acquisition` looks at."""


def read_b_value(tags: Tags) -> float | None:
    b_value = tags.number("DiffusionBValue", _SIEMENS_B_VALUE, _PHILIPS_B_VALUE, _UIH_B_VALUE)
    if b_value is not None:
        return b_value
    if (b_value := tags.number(_GE_B_VALUE)) is not None:
        return b_value % 1e9  # some releases add a billion
    named = re.search(r"ep_b(\d+)", tags.text("SequenceName"))
    return float(named[1]) if named else None


def read_rescale(tags: Tags) -> tuple[float, float]:
    """The slope and intercept that make the values of two images comparable."""
    slope, intercept = tags.number("RescaleSlope") or 1.0, tags.number("RescaleIntercept") or 0.0
    if scale := tags.number(_PHILIPS_SCALE_SLOPE):
        return 1 / scale, intercept / (slope * scale)
    return slope, intercept


def _scanning_sequence(tags: Tags) -> tuple[str, ...]:
    if classic := tags.text("ScanningSequence"):
        return tuple(classic.upper().split())
    echoes = {"SPIN": ("SE",), "GRADIENT": ("GR",), "BOTH": ("SE", "GR")}
    flags = {"EP": "EchoPlanarPulseSequence", "IR": "InversionRecovery"}
    return (
        *echoes.get(tags.text("EchoPulseSequence"), ()),
        *(code for code, keyword in flags.items() if tags.text(keyword) == "YES"),
    )


def _anatomic_region(tags: Tags) -> str:
    return tags.overlaid(tags.items("AnatomicRegionSequence")[:1]).text("CodeMeaning").upper()


def _field_t(tags: Tags) -> float | None:
    field = tags.number("MagneticFieldStrength")
    return field / 10_000 if field and field > 100 else field or None  # old GE scanners give gauss
