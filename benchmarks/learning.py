"""A simulated site: one external source's slices as DICOM with true headers, all reviewed.

python -m benchmarks.learning slices/manifest.csv SOURCE
"""

import sys
import tempfile
from pathlib import Path

from qcnode.pipeline.learning import learn
from tests.support.pipeline import Pipeline
from tests.support.site import review_all, send_source

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        pipeline = Pipeline(Path(scratch) / "data")
        review_all(pipeline, send_source(pipeline, Path(sys.argv[1]), sys.argv[2], Path(scratch)))
        print(pipeline.status().series, learn(pipeline.context).description["learnt"])
