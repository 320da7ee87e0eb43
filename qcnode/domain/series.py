"""A series as the analyses see it, and whose it is."""

import re
from dataclasses import dataclass
from datetime import date

from qcnode.domain.stack import Stack

_LOCALIZER = re.compile(
    r"locali[sz]|lokalis|scout|survey|surview|topogram|\bloc\b|3[ -]?pl(ane)?\b|rep[eé]rage"
)


@dataclass(frozen=True, kw_only=True, slots=True)
class Subject:
    """A patient and study, in the source's own words."""

    study_uid: str
    patient_id: str = ""
    issuer: str = ""
    patient_name: str = ""
    birth_date: str = ""
    sex: str = ""
    age: str = ""
    height: str = ""
    accession: str = ""
    study_id: str = ""
    study_date: str = ""
    study_time: str = ""
    study_description: str = ""
    referring_physician: str = ""

    @property
    def height_m(self) -> float | None:
        """DICOM asks for metres, and operators also type centimetres."""
        stated = float(self.height) if re.fullmatch(r"\d+\.?\d*", self.height) else 0
        return next((one for one in (stated, stated / 100) if 1.2 <= one <= 2.4), None)

    @property
    def age_years(self) -> float | None:
        stated = re.fullmatch(r"(\d+)([DWMY])", self.age)
        if stated and int(stated[1]):  # de-identification leaves 000Y
            return int(stated[1]) / {"D": 365, "W": 52, "M": 12, "Y": 1}[stated[2]]
        try:
            days = (date.fromisoformat(self.study_date) - date.fromisoformat(self.birth_date)).days
        except ValueError:
            return None
        return days / 365.25 if days > 0 else None


@dataclass(frozen=True, kw_only=True, slots=True)
class Reference:
    """What it takes to cite a DICOM object."""

    series_uid: str
    class_uid: str
    instance_uid: str


@dataclass(frozen=True, kw_only=True)
class Series:
    uid: str
    subject: Subject
    number: int | None = None
    description: str = ""
    scanner: str = ""
    software: str = ""
    stacks: tuple[Stack, ...] = ()
    images: tuple[Reference, ...] = ()
    skipped_because: str | None = None
    """Set when it holds no MR image."""
    damaged: tuple[str, ...] = ()
    """What is wrong with each image that could not be used."""
    conflicts: int = 0
    """Images that came again, under the same UID, with other content."""
    patient_ids: frozenset[str] = frozenset()
    seems_incomplete: bool = False

    @property
    def protocol(self) -> str:
        """Empty without a description. With the body part, since one name often serves several."""
        body_part = self.stacks[0].acquisition.body_part if self.stacks else ""
        return self.description + (f" ({body_part})" if self.description and body_part else "")

    @property
    def is_localizer(self) -> bool:
        words = self.description.lower().replace("_", " ")
        return (
            len({stack.geometry.plane for stack in self.stacks}) > 1
            or _LOCALIZER.search(words) is not None
            or any("LOCALIZER" in stack.acquisition.image_type for stack in self.stacks)
        )
