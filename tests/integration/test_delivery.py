import pytest
from pydicom import uid

from qcnode.app.archive import Archive
from qcnode.simulation.samples import T2_BRAIN, head
from tests.support.images import write_head
from tests.support.postgres import on_both_databases

pytestmark = on_both_databases


class Scripted(Archive):
    """Gives these answers, and then Success."""

    def __init__(self, *answers):
        super().__init__()
        self.answers = list(answers)

    def on_store(self, event):
        answer = self.answers.pop(0) if self.answers else 0x0000
        if answer == "abort":
            event.assoc.abort()
            return 0xC000
        if answer in (0x0000, 0xB000):
            super().on_store(event)
        return answer


@pytest.fixture
def reporting_to(make_pipeline, tmp_path):
    def reporting_to(*archives, stack=None, **settings):
        destinations = [
            one.destination.model_copy(update={"name": str(i)}) for i, one in enumerate(archives)
        ]
        pipeline = make_pipeline(destinations=destinations, **settings)
        pipeline.receive(write_head(tmp_path, stack))
        pipeline.wait(5)
        return pipeline

    return reporting_to


def queues(pipeline):
    return [(queue.delivered, queue.waiting) for queue in pipeline.status().deliveries]


def test_an_archive_that_is_down_gets_the_same_object_later(reporting_to, archive):
    down = Archive()
    pipeline = reporting_to(down, archive)
    for _ in range(12):
        pipeline.wait(7200)
    assert queues(pipeline) == [(0, 1), (1, 0)]
    assert "cannot connect" in pipeline.status().deliveries[0].problem
    with down:
        pipeline.wait(45)
    assert down.objects == archive.objects == pipeline.objects()


@pytest.mark.parametrize(("answer", "problem"), [(0xA700, "A700"), ("abort", "did not answer")])
def test_a_failure_is_tried_again_and_holds_up_nothing_else(reporting_to, answer, problem):
    with Scripted(answer) as archive:
        pipeline = reporting_to(archive, stack=head(T2_BRAIN))
        assert queues(pipeline) == [(1, 1)]
        assert problem in pipeline.status().deliveries[0].problem
        pipeline.wait(1)
    assert queues(pipeline) == [(2, 0)]


def test_a_warning_counts_as_delivered(reporting_to):
    with Scripted(0xB000) as archive:
        pipeline = reporting_to(archive)
        pipeline.wait(60)
    assert (queues(pipeline), len(archive.objects)) == ([(1, 0)], 1)


@pytest.mark.parametrize("class_uid", [uid.ComprehensiveSRStorage, uid.EnhancedSRStorage])
def test_an_older_archive_gets_an_older_class(reporting_to, class_uid):
    archive = Archive()
    archive.entity.supported_contexts = []
    archive.entity.add_supported_context(class_uid, uid.ImplicitVRLittleEndian)
    with archive:
        reporting_to(archive)
    assert [one.SOPClassUID for one in archive.objects] == [class_uid]


def test_an_archive_that_takes_no_sr_fails_visibly(reporting_to):
    archive = Archive()
    archive.entity.supported_contexts = []
    archive.entity.add_supported_context(uid.MRImageStorage)
    with archive:
        assert "does not accept" in reporting_to(archive).status().deliveries[0].problem


def test_shadow_mode_keeps_everything_and_sends_nothing_even_later(
    reporting_to, make_pipeline, archive
):
    assert len(reporting_to(archive, reports={"shadow": True}).objects()) == 1
    make_pipeline(destinations=[archive.destination.model_copy(update={"name": "0"})]).wait(600)
    assert archive.objects == []
