"""A confirmed fault as a Key Object Selection.

Its title is always Quality Issue. The rejection titles make archives hide or delete images.
"""

import highdicom as hd
from pydicom import Dataset

from qcnode.domain.report import Report, Review
from qcnode.reports import codes
from qcnode.reports.envelope import Edition, Shelf, address, cite, identity, printable, stand_in

SHELF = Shelf("qcnode quality issue", 9906)


def quality_issue(report: Report, review: Review, edition: Edition) -> Dataset:
    images = [one for one in report.images if one.series_uid == review.series_uid]
    sources = [stand_in(one, report) for one in images]
    for source in sources:
        source.Rows = source.Columns = 1  # which makes highdicom cite it as an image
    labels = [one.code.label for series in report.series for one in series.findings if one.gravity]
    content = hd.ko.KeyObjectSelection(
        codes.QUALITY_ISSUE,
        sources,
        description=printable(". ".join(filter(None, [*dict.fromkeys(labels), review.comment]))),
    )
    names = identity(report, edition, SHELF)
    document = hd.ko.KeyObjectSelectionDocument(evidence=sources, content=content, **names)
    for item in document.ContentSequence:
        if item.ValueType == "IMAGE":
            del item.ConceptNameCodeSequence  # TID 2010 has none
    document.CurrentRequestedProcedureEvidenceSequence = cite(report.subject.study_uid, images)
    address(document, report.subject, edition)
    return document
