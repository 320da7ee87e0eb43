"""The series in files of any kind that qcnode reads: DICOM, zips of it, and NIfTI pairs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from qcnode.domain.errors import UnreadableError
from qcnode.domain.series import Series
from qcnode.imaging.archives import is_zip, unpack
from qcnode.imaging.files import Unreadable, read_files
from qcnode.imaging.nifti import is_nifti
from qcnode.imaging.pairs import nifti_studies, read_channel
from qcnode.imaging.series import assemble


def sort_files(files: Sequence[Path]) -> tuple[list[Path], list[list[Path]]]:
    """What may be DICOM, and the bundles that each stand alone: zips and NIfTI studies."""
    loose = [path for path in files if not (is_zip(path) or is_nifti(path))]
    return loose, [[path] for path in files if is_zip(path)] + nifti_studies(
        filter(is_nifti, files)
    )


@contextmanager
def opened(bundle: Sequence[Path]) -> Iterator[tuple[list[Series], list[Unreadable]]]:
    """A zip, a NIfTI study, or DICOM files. Their pixels can be read only within the block."""
    series, unreadable = [], []
    names: dict[Path, Path] = {}
    with TemporaryDirectory() as scratch:
        for number, path in enumerate(bundle):
            try:
                if is_nifti(path):
                    series.append(read_channel(path, bundle))
                elif is_zip(path):
                    (folder := Path(scratch, str(number))).mkdir()
                    names |= {file: path / name for file, name in unpack(path, folder).items()}
                else:
                    names[path] = path
            except UnreadableError as error:
                unreadable.append(Unreadable(path, str(error)))
        instances, damaged = read_files(names)
        unreadable += [Unreadable(names[one.path], one.reason) for one in damaged]
        yield [*series, *map(assemble, instances)], unreadable
