"""A site whose breast scans, which are real, the shipped classifier knows badly."""

import pytest
from typer.testing import CliRunner

from qcnode.cli import app
from qcnode.domain.errors import ModelError
from qcnode.domain.vocabulary import Anatomy
from qcnode.pipeline import learning
from tests.support.images import write_head
from tests.support.site import review_all, send_source


def test_verdicts_make_a_better_version_that_is_installed_only_on_request(
    pipeline, real_data, tmp_path
):
    def model(*arguments):
        environment = {"QCNODE_DATA_DIR": str(pipeline.context.settings.data_dir), "COLUMNS": "200"}
        return (
            CliRunner()
            .invoke(app, ["model", *arguments], env=environment, catch_exceptions=False)
            .stdout
        )

    def version_used(name):
        pipeline.receive(write_head(tmp_path / name, name=name))
        pipeline.wait(5)
        assert pipeline.rows()[-1].state == "passed"
        return pipeline.rows()[-1].result["models"][0]["version"]

    labels = send_source(pipeline, real_data / "slices/manifest.csv", "breastdcedl", tmp_path)
    with pytest.raises(ModelError, match="it takes 5 of each"):
        learning.learn(pipeline.context)
    review_all(pipeline, labels)
    assert "no worse" in model("learn")
    base, candidate = pipeline.context.site.models.versions("classifier")
    learnt = candidate.description["learnt"]
    assert learnt["after"]["false_alarms"] < learnt["before"]["false_alarms"]

    used = [version_used("before")]
    model("install", candidate.version.version)
    used.append(version_used("during"))
    assert "in use" in model("list").splitlines()[3]
    model("rollback")
    used.append(version_used("after"))
    assert used == [one.version.version for one in (base, candidate, base)]
    assert [row.result["models"][0]["version"] for row in pipeline.rows()[-3:]] == used

    held_out = {
        row.result["study_uid"] for row in pipeline.rows() if learning.is_held_out(row.patient_id)
    }
    misled = {
        uid: one if uid in held_out else one | {"anatomy": Anatomy.KNEE}
        for uid, one in labels.items()
    }
    review_all(pipeline, misled)
    worse = learning.learn(pipeline.context)
    with pytest.raises(ModelError, match="did worse"):
        pipeline.context.site.models.install("classifier", worse.version.version)
