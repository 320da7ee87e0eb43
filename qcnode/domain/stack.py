"""Images with their place in the patient. Coordinates are DICOM's: left, posterior, superior."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from qcnode.domain.errors import UnreadableError
from qcnode.domain.labelling import Labelling, Role
from qcnode.domain.vocabulary import Contrast, Plane

MAX_VOXELS = 1 << 28

Vector = tuple[float, float, float]
Pixels = NDArray[np.float32]


@dataclass(frozen=True, kw_only=True, slots=True)
class Acquisition:
    """What a header says about how an image was made, in the same terms for every vendor."""

    description: str = ""
    protocol: str = ""
    sequence_name: str = ""
    body_part: str = ""
    coil: str = ""
    image_type: tuple[str, ...] = ()
    scanning_sequence: tuple[str, ...] = ()
    field_t: float | None = None
    repetition_ms: float | None = None
    echo_ms: float | None = None
    inversion_ms: float | None = None
    flip_degrees: float | None = None
    bandwidth_hz: float | None = None
    averages: float | None = None
    echo_train: float | None = None
    phase_direction: str = ""
    fat_suppression: bool = False
    contrast_agent: bool = False
    magnitude: bool = True
    """False for phase, real and imaginary images and for field maps."""
    dixon: Contrast | None = None
    asl_role: Role | None = None
    labelling: Labelling | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Geometry:
    rows: int
    columns: int
    spacing_mm: Vector
    """Between rows, between columns and between slices."""
    along_row: Vector
    along_column: Vector
    corners_mm: tuple[Vector, ...]
    """The centre of each slice's first pixel, in the order of the normal."""
    placed: bool = True
    """False if its header gives no place in the patient, so that one was made up."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.rows, self.columns, len(self.corners_mm)

    @property
    def normal(self) -> NDArray[np.float64]:
        return np.cross(self.along_row, self.along_column).astype(np.float64)

    @property
    def plane(self) -> Plane:
        return list(Plane)[int(np.abs(self.normal).argmax())]

    @property
    def steps_mm(self) -> NDArray[np.float64]:
        """The distance from each slice to the next."""
        return np.asarray(np.diff(np.array(self.corners_mm) @ self.normal))

    @property
    def missing_slices(self) -> int:
        """How many slices would fill the gaps. A gap that fits no whole number was planned."""
        steps = self.steps_mm / self.spacing_mm[2]
        whole = np.rint(steps)
        return int((whole - 1)[(whole > 1) & (np.abs(steps - whole) < 0.1)].sum())

    @property
    def bounds_mm(self) -> NDArray[np.float64]:
        """The lowest and the highest coordinate of any pixel centre, as [2, 3]."""
        down = np.multiply(self.along_column, (self.rows - 1) * self.spacing_mm[0])
        across = np.multiply(self.along_row, (self.columns - 1) * self.spacing_mm[1])
        ends = np.array([self.corners_mm[0], self.corners_mm[-1]])
        corners = np.concatenate([ends, ends + down, ends + across, ends + down + across])
        return np.array([corners.min(axis=0), corners.max(axis=0)])


@dataclass(frozen=True, kw_only=True, slots=True)
class Volume:
    """One pass over a geometry. A slice is decoded when it is called."""

    slices: tuple[Callable[[], Pixels], ...]
    b_value: float | None = None
    role: Role | None = None
    delay_ms: float | None = None
    """The inversion time, which differs between the volumes of a multi-delay ASL series."""

    def load(self) -> Pixels:
        """All of it, as [slice, row, column]."""
        first = self.slices[0]()
        if first.size * len(self.slices) > MAX_VOXELS:
            raise UnreadableError(f"a volume has more than {MAX_VOXELS:,} voxels")
        voxels = np.empty((len(self.slices), *first.shape), np.float32)
        for index, read in enumerate(self.slices):
            voxels[index] = read() if index else first
        return voxels


@dataclass(frozen=True, kw_only=True, slots=True)
class Stack:
    """The volumes of a series that share a geometry and a kind of image."""

    series_uid: str
    acquisition: Acquisition
    geometry: Geometry
    volumes: tuple[Volume, ...]
    acquired: datetime | None = None
    frame_of_reference: str = ""
    short_by: int = 0
    """How many slices fewer it has than the other volumes of its kind in the series."""

    @property
    def typical_volume(self) -> Volume:
        """The most diffusion-weighted, else the last: early ones are often reference scans."""
        return max(reversed(self.volumes), key=lambda volume: volume.b_value or 0)
