"""Cartesian 2D k-space from an .npz file, fastMRI's HDF5 or ISMRMRD."""

import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import h5py
import numpy as np
from numpy.typing import NDArray

from qcnode.domain.errors import UnreadableError
from qcnode.domain.grid import Grid
from qcnode.domain.identity import random_uid
from qcnode.domain.series import Subject

MAX_SAMPLES = 1 << 29
_SMALLEST = 16
# ISMRMRD's flags for noise, navigators, phase correction, feedback and dummy scans.
_NO_IMAGE_DATA = sum(1 << (flag - 1) for flag in (19, 23, 24, 26, 27, 28, 29))
_SUBJECT = {
    "study_uid": "studyInstanceUID",
    "patient_id": "patientID",
    "patient_name": "patientName",
    "birth_date": "patientBirthdate",
    "sex": "patientGender",
    "accession": "accessionNumber",
    "study_date": "studyDate",
    "study_time": "studyTime",
}


@dataclass(frozen=True, kw_only=True)
class RawScan:
    kspace: NDArray[np.complex64]
    """As [slice, coil, ky, kx], with the centre in the middle."""
    mask: NDArray[np.bool_]
    """As [slice, ky, kx]."""
    grid: Grid
    subject: Subject


def read_kspace(path: Path) -> RawScan:
    try:
        if not h5py.is_hdf5(path):
            with np.load(path) as stored:
                return _scan(_within_limit(stored["kspace"]), stored.get("mask"))
        with h5py.File(path) as file:
            return _fastmri(file) if "kspace" in file else _ismrmrd(file["dataset"])
    except UnreadableError as error:
        raise UnreadableError(f"{path}: {error}") from None
    except (
        *(OSError, EOFError, ValueError, TypeError, LookupError),
        *(zipfile.BadZipFile, zlib.error, ElementTree.ParseError),
    ):
        raise UnreadableError(
            f"{path} is damaged, or is neither ISMRMRD nor an .npz or HDF5 file with `kspace`"
        ) from None


def _within_limit(array: Any) -> Any:
    if array.size > MAX_SAMPLES:
        raise UnreadableError(f"it has more than {MAX_SAMPLES} samples")
    return array


def _scan(kspace: NDArray[Any], mask: Any, header: ElementTree.Element | None = None) -> RawScan:
    if kspace.ndim != 4 or not np.iscomplexobj(kspace) or min(kspace.shape[2:]) < _SMALLEST:
        raise UnreadableError(
            f"its k-space must be complex, as [slice, coil, ky, kx], and {_SMALLEST} or more wide"
        )
    acquired = np.asarray(kspace.any(axis=1))
    if mask is not None:
        if np.shape(mask) not in (kspace.shape[2:], acquired.shape):
            raise UnreadableError(f"its mask is {np.shape(mask)}, not {kspace.shape[2:]}")
        acquired = np.broadcast_to(np.asarray(mask, bool), acquired.shape).copy()
    kspace = np.where(acquired[:, None], kspace, 0).astype(np.complex64)
    if not (np.isfinite(kspace).all() and kspace.any()):
        raise UnreadableError("its k-space is empty, or has values that are not numbers")

    def text(path: str) -> str:
        found = None if header is None else header.findtext(".//{*}" + path.replace("/", "/{*}"))
        return (found or "").strip()

    slices, _, rows, columns = kspace.shape
    x, y, z = (float(text(f"encodedSpace/fieldOfView_mm/{axis}") or 0) for axis in "xyz")
    affine = np.eye(4)
    affine[:3, :3] = [[0, 0, x / columns or 1], [0, y / rows or 1, 0], [z or 1, 0, 0]]
    names = {field: text(element) for field, element in _SUBJECT.items()}
    names["study_uid"] = names["study_uid"] or random_uid()
    names["patient_id"] = names["patient_id"] or f"qcnode-{names['study_uid'][-12:]}"
    grid = Grid(affine, (slices, rows, columns))
    return RawScan(kspace=kspace, mask=acquired, grid=grid, subject=Subject(**names))


def _fastmri(file: h5py.File) -> RawScan:
    """Its last axis is the phase direction, and a single coil has no axis."""
    kspace = _within_limit(file["kspace"])[()].swapaxes(-1, -2)
    header = file.get("ismrmrd_header")
    mask = np.broadcast_to(file["mask"][()][:, None], kspace.shape[-2:]) if "mask" in file else None
    return _scan(
        kspace[:, None] if kspace.ndim == 3 else kspace,
        mask,
        None if header is None else ElementTree.fromstring(header[()]),
    )


def _ismrmrd(dataset: h5py.Group) -> RawScan:
    header = ElementTree.fromstring(dataset["xml"][0])
    heads = dataset["data"].fields("head")[()]
    used = np.flatnonzero(
        (heads["flags"] & _NO_IMAGE_DATA == 0) & (heads["encoding_space_ref"] == 0)
    )
    heads, counters = heads[used], heads["idx"][used]
    if header.findtext(".//{*}trajectory") != "cartesian" or np.ptp(
        counters["kspace_encode_step_2"]
    ):
        raise UnreadableError("only 2D Cartesian k-space can be reconstructed")
    if several := [
        one for one in ("contrast", "phase", "repetition", "set") if np.ptp(counters[one])
    ]:
        raise UnreadableError(f"it has more than one {several[0]}: give each a file of its own")

    rows, columns = (
        int(header.findtext(f".//{{*}}encodedSpace/{{*}}matrixSize/{{*}}{axis}", ""))
        for axis in "yx"
    )
    middle = int(header.findtext(".//{*}kspace_encoding_step_1/{*}center") or rows // 2)
    normal = heads["slice_dir"][0]
    numbers, firsts = np.unique(counters["slice"], return_index=True)
    order = np.argsort(heads["position"][firsts] @ normal, kind="stable")
    place = dict(zip(numbers[order].tolist(), range(len(order)), strict=True))
    shape = (len(order), int(heads["active_channels"][0]), rows, columns)
    kspace = _within_limit(np.broadcast_to(np.complex64(0), shape)).copy()
    averages = np.zeros((len(order), 1, rows, columns), np.float32)
    for head, line in zip(heads, dataset["data"].fields("data")[()][used], strict=True):
        samples = line.view(np.complex64).reshape(shape[1], -1)
        whole = samples.shape[1] == columns
        first = 0 if whole else columns // 2 - int(head["center_sample"])
        row = int(head["idx"]["kspace_encode_step_1"]) - middle + rows // 2
        if not (0 <= row < rows and 0 <= first <= columns - samples.shape[1]):
            raise UnreadableError("a line lies outside the encoded matrix")
        at = (
            place[int(head["idx"]["slice"])],
            slice(None),
            row,
            slice(first, first + samples.shape[1]),
        )
        kspace[at] += samples
        averages[at] += 1
    scan = _scan(kspace / np.maximum(averages, 1), averages[:, 0] > 0, header)
    return replace(scan, grid=_placed(scan.grid, heads[firsts[order]])) if normal.any() else scan


def _placed(grid: Grid, heads: NDArray[Any]) -> Grid:
    """`heads` has one line of each slice, whose position is that of the slice's centre."""
    slice_mm, row_mm, column_mm = grid.spacing_mm
    first, last = heads["position"][[0, -1]]
    step = (
        (last - first) / (len(heads) - 1)
        if (last != first).any()
        else heads["slice_dir"][0] * slice_mm
    )
    affine = np.eye(4)
    affine[:3] = np.column_stack(
        [step, heads["phase_dir"][0] * row_mm, heads["read_dir"][0] * column_mm, first]
    )
    return Grid(affine, grid.shape).part(
        [0, -(grid.shape[1] // 2), -(grid.shape[2] // 2)], grid.shape
    )
