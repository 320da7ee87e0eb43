"""Retention, the watermark, corrections, routing, reprocessing, backup and restore."""

import shutil
from datetime import UTC, datetime

import pytest

from qcnode.app.archive import Archive
from qcnode.domain.errors import QcnodeError
from qcnode.domain.report import Review
from qcnode.pipeline import schedule
from qcnode.pipeline.verdicts import give_verdict
from qcnode.settings import Settings
from qcnode.simulation.samples import T2_BRAIN, head
from qcnode.store import backup
from qcnode.store.retention import Retention
from qcnode.store.tables import InstanceRow, LookRow, Row, SeriesRow
from tests.support.images import edit, evidence, uids, write_head
from tests.support.postgres import on_both_databases

pytestmark = on_both_databases
DAY = 86_400


@pytest.fixture
def studies(tmp_path):
    return {
        name: write_head(tmp_path / name, stack, name)
        for name, stack in (("sound", head()), ("flagged", head(T2_BRAIN)))
    }


def filled(pipeline, studies):
    pipeline.receive(studies["sound"] + studies["flagged"])
    pipeline.wait(5)
    return pipeline


def held(pipeline, after_days=0):
    """The files that the node still has, once retention has run."""
    context = pipeline.context
    context.spool.close()
    pipeline.wait(after_days * DAY)
    Retention(context.settings, context.database, context.spool).run()
    contents = []
    for row in pipeline.rows(InstanceRow):
        with context.location(row).open() as stream:
            contents.append(stream.read())
    on_disk = sum(path.stat().st_size for path in context.spool.folder.iterdir())
    assert on_disk == sum(len(one) + 108 for one in contents)
    return sorted(contents)


def read(*studies):
    return sorted(path.read_bytes() for paths in studies for path in paths)


def test_images_go_by_age_and_those_that_await_review_later(make_pipeline, studies):
    pipeline = filled(
        make_pipeline(review={"sample_percent": 0}, storage={"free_below_gb": 0}), studies
    )
    assert held(pipeline, 13) == read(*studies.values())
    assert held(pipeline, 2) == read(studies["flagged"])
    assert held(pipeline, 76) == []
    assert pipeline.status().series == {"passed": 1, "flagged": 1}
    assert all(one.thumbnail for one in pipeline.rows(LookRow))

    row = pipeline.rows()[1]
    review = Review(
        reviewer="ada", organization="x", at=datetime.now(UTC), series_uid=row.uid, faulty=True
    )
    give_verdict(pipeline.context, row.id, row.report_id, "ada", review)
    assert evidence(pipeline.objects()[-1]) == uids(studies["flagged"])


def test_an_ignored_worklist_gives_way_when_space_is_short(make_pipeline, studies):
    pipeline = filled(make_pipeline(storage={"free_below_gb": 1e6}), studies)
    assert held(pipeline, 6) == read(*studies.values())
    assert held(pipeline, 2) == []


def test_nothing_goes_that_awaits_delivery(make_pipeline, studies):
    archive = Archive()
    pipeline = filled(
        make_pipeline(destinations=[archive.destination], storage={"free_below_gb": 1e6}), studies
    )
    assert held(pipeline, 400) == read(*studies.values())
    with archive:
        assert held(pipeline, 1) == []
    assert len(list(pipeline.context.settings.results_dir.rglob("*.dcm"))) == 2


def test_nothing_goes_that_awaits_analysis(make_pipeline, studies):
    pipeline = make_pipeline(storage={"free_below_gb": 1e6})
    pipeline.receive(studies["sound"])
    pipeline.due()
    pipeline.time += 400 * DAY
    context = pipeline.context
    Retention(context.settings, context.database, context.spool).run()
    pipeline.wait(0)
    assert pipeline.status().series == {"passed": 1}


def test_a_corrected_patient_moves_the_report_and_lists_the_old(pipeline, studies):
    filled(pipeline, studies).receive(
        edit(studies["sound"], PatientID="RIGHT", PatientName="Right")
    )
    pipeline.wait(5)
    wrong, _, right = pipeline.objects()
    assert (right.PatientID, evidence(right)) == ("RIGHT", uids(studies["sound"]))
    assert [one.sop_instance_uids for one in pipeline.status().misfiled] == [[wrong.SOPInstanceUID]]


@pytest.mark.parametrize(
    ("rules", "modalities"),
    [
        ({"only_flagged": True}, ["SR", "OT"]),
        ({"objects": ("summary",)}, ["OT"]),
        ({"callers": ("MR2",)}, []),
        ({"callers": ("MR1",), "sr_class": "enhanced"}, ["SR", "SR", "OT"]),
    ],
)
def test_a_destination_gets_what_it_asks_for(make_pipeline, studies, archive, rules, modalities):
    filled(make_pipeline(destinations=[archive.destination.model_copy(update=rules)]), studies)
    assert [one.Modality for one in archive.objects] == modalities
    assert any("Enhanced" in one.SOPClassUID.name for one in archive.objects) == (
        "sr_class" in rules
    )


def test_a_rule_ignores_a_series_and_reprocessing_takes_it_up(make_pipeline, studies):
    before = filled(make_pipeline(ignore=[{"description": "T2_*", "caller": "mr?"}]), studies)
    assert [one.reason for one in before.status().not_analysed] == ["ignored by rule 1"]
    after = make_pipeline()
    after.time = before.time
    assert schedule.reprocess(after.context) == 2
    after.wait(0)
    assert (after.status().series, after.status().reports) == ({"passed": 1, "flagged": 1}, 2)


def test_background_work_waits_for_live_work(pipeline, studies, tmp_path):
    schedule.reprocess(filled(pipeline, studies).context)
    pipeline.receive(write_head(tmp_path / "live", name="live"))
    pipeline.time += 5
    assert [job.row_id for job in pipeline.due()] == [3]


def test_a_backup_restores_whole_into_either_database(make_pipeline, studies, tmp_path, postgres):
    original = filled(make_pipeline(), studies)
    original.receive(late := write_head(tmp_path / "late", name="late"))
    backup.back_up(original.context.settings, tmp_path / "backup")
    reports = original.objects()
    shutil.rmtree(original.context.settings.results_dir)
    for folder, database in (("one", {}), ("other", {"url": postgres.new_database()})):
        backup.restore(Settings(data_dir=tmp_path / folder, database=database), tmp_path / "backup")
        restored = make_pipeline(folder, database=database)
        for table in Row.metadata.sorted_tables[:]:
            with (
                original.context.database.read() as before,
                restored.context.database.read() as after,
            ):
                assert table.name == "node" or set(
                    map(repr, before.execute(table.select()))
                ) == set(map(repr, after.execute(table.select())))
        restored.wait(60)
        assert restored.objects()[:2] == reports
        assert held(restored) == read(*studies.values(), late)
        assert len(restored.rows(SeriesRow)) == 3
        with pytest.raises(QcnodeError, match="in use"):
            backup.restore(restored.context.settings, tmp_path / "backup")
