"""Reading one DICOM object's header, once, and noting where its pixels lie."""

import struct
from dataclasses import dataclass
from typing import BinaryIO

import pydicom
from pydicom import uid

from qcnode.domain.errors import UnreadableError
from qcnode.domain.location import Location
from qcnode.domain.series import Subject
from qcnode.imaging.frames import Frame, read_frames
from qcnode.imaging.pixels import PixelData
from qcnode.imaging.tags import Memo, Tags

MAX_FRAME_PIXELS = 8192 * 8192
MAX_FRAMES = 200_000

_ENHANCED = {uid.EnhancedMRImageStorage, uid.LegacyConvertedEnhancedMRImageStorage}
_BYTE_ORDER = {
    uid.ImplicitVRLittleEndian: "<",
    uid.ExplicitVRLittleEndian: "<",
    uid.ExplicitVRBigEndian: ">",
}
_SUBJECT = {
    "study_uid": "StudyInstanceUID",
    "patient_id": "PatientID",
    "issuer": "IssuerOfPatientID",
    "patient_name": "PatientName",
    "birth_date": "PatientBirthDate",
    "sex": "PatientSex",
    "age": "PatientAge",
    "accession": "AccessionNumber",
    "study_id": "StudyID",
    "study_date": "StudyDate",
    "study_time": "StudyTime",
    "study_description": "StudyDescription",
    "referring_physician": "ReferringPhysicianName",
}
_subject = Memo(
    lambda tags: Subject(**{name: tags.text(keyword) for name, keyword in _SUBJECT.items()}),
    _SUBJECT.values(),
)


@dataclass(frozen=True, kw_only=True, slots=True)
class Instance:
    location: Location
    uid: str
    class_uid: str
    series_uid: str
    series_number: int | None
    description: str
    subject: Subject
    frame_of_reference: str
    frames: tuple[Frame, ...] = ()
    skipped_because: str | None = None
    damage: str | None = None
    """Set for an MR image that says where it belongs but cannot be used."""


def read_instance(location: Location) -> Instance:
    """Raises UnreadableError when not even the header makes sense."""
    try:
        return _read(location)
    except UnreadableError:
        raise
    except OSError as error:
        raise UnreadableError(error.strerror or "its header is damaged") from error
    except Exception as error:  # pydicom has no one error for a damaged file
        raise UnreadableError("its header is damaged") from error


def _read(location: Location) -> Instance:
    if location.length == 0:
        raise UnreadableError("it is empty")
    with location.open() as stream:
        start = stream.tell()
        lead = stream.read(132)
        if lead[128:] != b"DICM" and lead[:2] not in (b"\x08\x00", b"\x02\x00"):
            raise UnreadableError("it is not a DICOM file")
        stream.seek(start)
        dataset = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
        tags, meta = Tags.of(dataset), Tags.of(dataset.file_meta)
        class_uid, instance_uid = uid.UID(tags.text("SOPClassUID")), tags.text("SOPInstanceUID")
        if meta.text("MediaStorageSOPClassUID") == uid.MediaStorageDirectoryStorage:
            class_uid = uid.MediaStorageDirectoryStorage
            instance_uid = meta.text("MediaStorageSOPInstanceUID")
        if not (class_uid and instance_uid):
            raise UnreadableError("its header is damaged: it has no SOP class and instance")

        frames: tuple[Frame, ...] = ()
        damage = None
        skipped = _why_no_mr_image(class_uid, tags)
        if not skipped:
            if not (tags.text("SeriesInstanceUID") and _subject(tags).study_uid):
                raise UnreadableError("its header is damaged: it names no study and series")
            if not tags.number("Rows"):  # it may end in the middle of those UIDs
                raise UnreadableError("its header is cut short")
            bare = (
                uid.ImplicitVRLittleEndian
                if dataset.original_encoding[0]
                else uid.ExplicitVRLittleEndian
            )
            syntax = meta.text("TransferSyntaxUID") or bare
            try:
                count = int(tags.number("NumberOfFrames") or 1)
                data = _pixel_data(tags, count, syntax, stream, location, start)
                frames = tuple(read_frames(tags, data, count, enhanced=class_uid in _ENHANCED))
            except UnreadableError as error:
                damage = str(error)
            except ValueError:
                damage = "its geometry is malformed"

    number = tags.number("SeriesNumber")
    return Instance(
        location=location,
        uid=instance_uid,
        class_uid=class_uid,
        series_uid=tags.text("SeriesInstanceUID") or instance_uid,
        series_number=None if number is None else int(number),
        description=tags.text("SeriesDescription", "ProtocolName"),
        subject=_subject(tags),
        frame_of_reference=tags.text("FrameOfReferenceUID"),
        frames=frames,
        skipped_because=skipped,
        damage=damage,
    )


def _why_no_mr_image(class_uid: uid.UID, tags: Tags) -> str | None:
    if class_uid != uid.MRImageStorage and class_uid not in _ENHANCED:
        if tags.text("Manufacturer") == "qcnode":
            return "one of qcnode's own results"
        return f"not an MR image: {class_uid.name}"
    colour = not tags.text("PhotometricInterpretation").startswith("MONO")
    if (tags.number("SamplesPerPixel") or 1) > 1 or (
        colour and tags.text("PhotometricInterpretation")
    ):
        return "a colour picture, not an MR image"
    return None


def _pixel_data(
    tags: Tags, count: int, syntax: str, stream: BinaryIO, location: Location, start: int
) -> PixelData:
    """`stream` stands at the pixel data element, and stood at `start` for the file's first byte."""
    rows, columns, bits = (
        int(tags.number(key) or 0) for key in ("Rows", "Columns", "BitsAllocated")
    )
    if not (rows and columns and bits in (8, 16, 32) and count > 0):
        raise UnreadableError("its header does not describe its pixels")
    if rows * columns > MAX_FRAME_PIXELS or count > MAX_FRAMES:
        raise UnreadableError(f"it exceeds 8192 x 8192 pixels a frame or {MAX_FRAMES} frames")

    order, plain_at = _BYTE_ORDER.get(uid.UID(syntax)), None
    if syntax != uid.DeflatedExplicitVRLittleEndian:
        here = stream.tell() - start
        element = stream.read(12)
        if len(element) < 12 or struct.unpack(f"{order or '<'}HH", element[:4]) != (0x7FE0, 0x0010):
            raise UnreadableError("it has no pixel data")
        if order:
            value_at = here + (12 if element[4:6] in (b"OB", b"OW", b"UN") else 8)
            if value_at + count * rows * columns * bits // 8 > location.length:
                raise UnreadableError("its pixel data is cut short")
            plain_at = location.offset + value_at
        else:
            _walk_fragments(stream)
    return PixelData(
        location=location,
        rows=rows,
        columns=columns,
        dtype=f"{order or '<'}{'i' if tags.number('PixelRepresentation') else 'u'}{bits // 8}",
        unused_bits=max(0, bits - int(tags.number("BitsStored") or bits)),
        plain_at=plain_at,
    )


def _walk_fragments(stream: BinaryIO) -> None:
    try:
        while (item := struct.unpack("<HHI", stream.read(8)))[:2] == (0xFFFE, 0xE000):
            stream.seek(item[2], 1)
    except (struct.error, ValueError):
        raise UnreadableError("its pixel data is cut short") from None
