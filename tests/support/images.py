"""Small DICOM series to test with."""

import pydicom

from qcnode.imaging.files import find_files, read_files
from qcnode.imaging.series import assemble
from qcnode.simulation.dicom import write_study
from qcnode.simulation.samples import head, made_up


def write_head(folder, stack=None, name="head"):
    return write_study([stack or head()], made_up(name), folder)


def edit(paths, **values):
    """None removes an element, and a function is given the file's index."""
    for index, path in enumerate(paths):
        dataset = pydicom.dcmread(path)
        for keyword, value in values.items():
            if value is None:
                dataset.pop(keyword, None)
            else:
                setattr(dataset, keyword, value(index) if callable(value) else value)
        dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
        dataset.save_as(path)
    return paths


def read_series(*paths):
    return [assemble(instances) for instances in read_files(find_files(paths))[0]]


def evidence(report):
    return {
        image.ReferencedSOPInstanceUID
        for series in report.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence
        for image in series.ReferencedSOPSequence
    }


def superseded(report):
    return {
        earlier.ReferencedSOPInstanceUID
        for study in report.get("PredecessorDocumentsSequence", ())
        for series in study.ReferencedSeriesSequence
        for earlier in series.ReferencedSOPSequence
    }


def uids(paths):
    return {pydicom.dcmread(path, stop_before_pixels=True).SOPInstanceUID for path in paths}
