"""When the node analyses, and which reports come of it."""

import pytest

from qcnode import analyses
from qcnode.pipeline.analysis import MAX_CRASHES
from qcnode.pipeline.workflows import run_step
from qcnode.reports.reading import outline
from qcnode.simulation.samples import T2_BRAIN, head
from tests.support.images import edit, evidence, superseded, uids, write_head
from tests.support.postgres import on_both_databases

pytestmark = on_both_databases


def text(report):
    return "\n".join(outline(report))


def test_a_series_is_complete_after_silence(pipeline, tmp_path):
    paths = write_head(tmp_path)
    for path in paths:
        pipeline.receive([path])
        pipeline.wait(4)
    assert pipeline.status().series == {"receiving": 1}
    pipeline.wait(1)
    (report,) = pipeline.objects()
    assert evidence(report) == uids(paths)
    assert pipeline.status().series == {"passed": 1}
    assert not pipeline.objects("summary")


def test_a_gap_is_waited_for(pipeline, tmp_path):
    paths = write_head(tmp_path)
    pipeline.receive(paths[:2] + paths[3:])
    pipeline.wait(59)
    pipeline.receive(paths[2:3])
    pipeline.wait(5)
    assert [text(report) for report in pipeline.objects()] == ["Passed: Series 1 t1_se_sag"]


def test_a_late_image_supersedes_the_report_and_its_picture(pipeline, tmp_path):
    paths = write_head(tmp_path)
    pipeline.receive(paths[:2] + paths[3:])
    pipeline.wait(60)
    pipeline.receive(paths[2:3])
    pipeline.wait(5)
    first, second = pipeline.objects()
    assert "Missing slices" in text(first)
    assert "Passed" in text(second)
    assert superseded(second) == {first.SOPInstanceUID}
    assert (second.SeriesInstanceUID, second.InstanceNumber) == (first.SeriesInstanceUID, 2)
    assert [one.ImageComments[:6] for one in pipeline.objects("summary")] == ["Flagge", "Passed"]


def test_an_image_that_arrives_during_the_analysis_voids_it(pipeline, tmp_path, monkeypatch):
    paths = write_head(tmp_path)

    def interrupted(*arguments):
        monkeypatch.undo()
        pipeline.receive(paths[4:])
        pipeline.indexer.catch_up()
        return analyses.analyse_series(*arguments)

    monkeypatch.setattr(analyses, "analyse_series", interrupted)
    pipeline.receive(paths[:4])
    pipeline.wait(5)
    pipeline.wait(5)
    assert [evidence(report) for report in pipeline.objects()] == [uids(paths)]


def test_a_step_that_runs_twice_reports_once(pipeline, tmp_path):
    pipeline.receive(write_head(tmp_path))
    pipeline.time += 5
    for job in pipeline.due() * 2:
        run_step(pipeline.context, job)
    assert len(pipeline.objects()) == 1


def test_the_same_image_again_changes_nothing_and_another_is_flagged(pipeline, tmp_path):
    paths = write_head(tmp_path)
    for files in (paths, paths, edit(write_head(tmp_path / "tagged"), StationName="PACS")):
        pipeline.receive(files)
        assert pipeline.status().instances == 5
        pipeline.wait(5)
    assert len(pipeline.objects()) == 1
    pipeline.receive(edit(paths[:1], PixelData=bytes(2 * 256 * 256)))
    pipeline.wait(5)
    assert "Conflicting image" in text(pipeline.objects()[1])


def test_downtime_is_no_silence(pipeline, tmp_path):
    paths = write_head(tmp_path)
    pipeline.receive(paths[:2])
    pipeline.wait(1)
    pipeline.receive(paths[2:3])
    pipeline.time += 600
    pipeline.restart(after_crash=False)
    pipeline.wait(2)
    pipeline.receive(paths)
    pipeline.wait(5)
    assert [evidence(report) for report in pipeline.objects()] == [uids(paths)]


def test_a_dixon_study_gets_one_report_and_a_late_station_another(pipeline, dixon_files, tmp_path):
    legs = [path for path in dixon_files if path.name >= "007"]
    pipeline.receive([path for path in dixon_files if path not in legs])
    pipeline.wait(119)
    assert pipeline.status().series == {"awaiting_study": 6}
    pipeline.wait(1)
    pipeline.receive(legs)
    pipeline.wait(120)
    first, second = pipeline.objects()
    assert "Visceral fat:" in text(first)
    assert "Thigh muscle:" not in text(first)
    assert "Thigh muscle:" in text(second)
    assert evidence(second) == uids(dixon_files)
    assert superseded(second) == {first.SOPInstanceUID}
    assert pipeline.status().series == {"passed": 8}


def test_our_own_results_are_accepted_and_skipped(pipeline, tmp_path):
    pipeline.receive(write_head(tmp_path, head(T2_BRAIN)))
    pipeline.wait(5)
    pipeline.receive(pipeline.context.settings.results_dir.rglob("*.dcm"))
    pipeline.wait(5)
    status = pipeline.status()
    assert (status.series, status.reports) == ({"flagged": 1, "skipped": 2}, 1)
    assert {one.reason for one in status.not_analysed} == {"one of qcnode's own results"}


def test_damaged_objects_take_nothing_with_them(pipeline, tmp_path):
    paths = write_head(tmp_path)
    paths[4].write_bytes(paths[4].read_bytes()[:5000])
    pipeline.receive(paths)
    pipeline.receive_bytes(b"nonsense", "1.2.3")
    pipeline.wait(5)
    assert pipeline.status().series == {"flagged": 1, "failed": 1}
    assert "cut short" in text(pipeline.objects()[0])


@pytest.mark.parametrize(("after_crash", "state"), [(True, "failed"), (False, "passed")])
def test_only_the_workers_own_crashes_count_against_a_series(
    pipeline, tmp_path, monkeypatch, after_crash, state
):
    def die(*_):
        raise SystemExit

    pipeline.receive(write_head(tmp_path))
    monkeypatch.setattr(analyses, "analyse_series", die)
    for _ in range(MAX_CRASHES):
        with pytest.raises(SystemExit):
            pipeline.wait(5)
        pipeline.restart(after_crash=after_crash)
    monkeypatch.undo()
    pipeline.wait(5)
    assert pipeline.status().series == {state: 1}


def test_a_results_folder_that_cannot_be_written_only_delays_the_report(pipeline, tmp_path):
    obstacle = pipeline.context.settings.results_dir
    obstacle.touch()
    pipeline.receive(write_head(tmp_path))
    for _ in range(MAX_CRASHES + 1):
        pipeline.wait(30)
    obstacle.unlink()
    pipeline.wait(30)
    assert pipeline.status().series == {"passed": 1}


@pytest.mark.parametrize(("setting", "pictures"), [("auto", 1), ("always", 2), ("never", 0)])
def test_summary_images_follow_the_setting(make_pipeline, tmp_path, setting, pictures):
    pipeline = make_pipeline(reports={"summary_image": setting})
    pipeline.receive(write_head(tmp_path / "a") + write_head(tmp_path / "b", head(T2_BRAIN), "b"))
    pipeline.wait(5)
    assert (len(pipeline.objects()), len(pipeline.objects("summary"))) == (2, pictures)
