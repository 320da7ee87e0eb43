"""Reading one DICOM object's header, once, and noting where its pixels lie."""

from dataclasses import dataclass

from pydicom import uid

from qcnode.domain.errors import UnreadableError
from qcnode.domain.location import Location
from qcnode.domain.series import Subject
from qcnode.imaging.frames import Frame, read_frames
from qcnode.imaging.header import HeaderReader
from qcnode.imaging.layout import locate_pixels
from qcnode.imaging.tags import Memo, Tags

_ENHANCED = (uid.EnhancedMRImageStorage, uid.LegacyConvertedEnhancedMRImageStorage)
MR_CLASSES = (uid.MRImageStorage, *_ENHANCED)
_SUBJECT = {
    "study_uid": "StudyInstanceUID",
    "patient_id": "PatientID",
    "issuer": "IssuerOfPatientID",
    "patient_name": "PatientName",
    "birth_date": "PatientBirthDate",
    "sex": "PatientSex",
    "age": "PatientAge",
    "height": "PatientSize",
    "accession": "AccessionNumber",
    "study_id": "StudyID",
    "study_date": "StudyDate",
    "study_time": "StudyTime",
    "study_description": "StudyDescription",
    "referring_physician": "ReferringPhysicianName",
}
_header = HeaderReader()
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
    scanner: str
    software: str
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
        tags = _header(stream, location.length)
        class_uid, instance_uid = uid.UID(tags.text("SOPClassUID")), tags.text("SOPInstanceUID")
        if tags.text("MediaStorageSOPClassUID") == uid.MediaStorageDirectoryStorage:
            class_uid = uid.MediaStorageDirectoryStorage
            instance_uid = tags.text("MediaStorageSOPInstanceUID")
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
            try:
                count = int(tags.number("NumberOfFrames") or 1)
                data = locate_pixels(tags, count, stream, location, start)
                frames = tuple(read_frames(tags, data, count, enhanced=class_uid in _ENHANCED))
            except UnreadableError as error:
                damage = str(error)
            except ValueError:
                damage = "its geometry is malformed"

    number = tags.number("SeriesNumber")
    model, unit = tags.text("ManufacturerModelName"), tags.text("StationName", "DeviceSerialNumber")
    return Instance(
        location=location,
        uid=instance_uid,
        class_uid=class_uid,
        series_uid=tags.text("SeriesInstanceUID") or instance_uid,
        series_number=None if number is None else int(number),
        description=tags.text("SeriesDescription", "ProtocolName"),
        subject=_subject(tags),
        frame_of_reference=tags.text("FrameOfReferenceUID"),
        scanner=f"{model} {unit}".strip() if unit else "",
        software=tags.text("SoftwareVersions"),
        frames=frames,
        skipped_because=skipped,
        damage=damage,
    )


def _why_no_mr_image(class_uid: uid.UID, tags: Tags) -> str | None:
    if class_uid not in MR_CLASSES:
        if tags.text("Manufacturer") == "qcnode":
            return "one of qcnode's own results"
        return f"not an MR image: {class_uid.name}"
    colour = not tags.text("PhotometricInterpretation").startswith("MONO")
    if (tags.number("SamplesPerPixel") or 1) > 1 or (
        colour and tags.text("PhotometricInterpretation")
    ):
        return "a colour picture, not an MR image"
    return None
