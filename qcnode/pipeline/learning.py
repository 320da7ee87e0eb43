"""Retraining the classifier's heads on reviewers' verdicts. The encoder stays as it is."""

import copy
import json
import shutil
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import optimize
from sqlalchemy import select

from qcnode.analyses.metadata.claims import claim_of
from qcnode.analyses.metadata.classifier import KIND, believe, unit, weigh
from qcnode.analyses.metadata.compare import is_ruled_out
from qcnode.domain.errors import ModelError
from qcnode.domain.stack import Pixels
from qcnode.inference.models import DESCRIPTION, Model
from qcnode.pipeline.context import Context
from qcnode.store.files import make_folder
from qcnode.store.tables import LookRow, SeriesRow, VerdictRow
from qcnode.uncertainty.calibration import softmax

HEADS = ("anatomy", "contrast")
_LEAST_PEOPLE = 5
_STAY_NEAR = 0.3
_RECOGNISED_FROM = 10


@dataclass(frozen=True)
class Lesson:
    person: str
    embedding: Pixels
    labels: dict[str, str]


def is_held_out(person: str) -> bool:
    """For good, so that no later version is compared on people whom an earlier one knew."""
    return zlib.crc32(person.encode()) % 3 == 0


@dataclass(frozen=True, kw_only=True)
class Score:
    series: int
    right: float
    """The share of labels that it predicts."""
    false_alarms: int
    """Series that it would flag under a header that gives their labels."""
    caught: float
    """The share of wrong headers that it would flag."""

    def is_no_worse_than(self, other: "Score") -> bool:
        return (
            self.right >= other.right
            and self.false_alarms <= other.false_alarms
            and self.caught >= other.caught - 0.01
        )


def learn(context: Context) -> Model:
    """Makes a candidate, with its comparison in its description. It does not install it."""
    current = context.site.models[KIND]
    lessons = _lessons(context, current.encoder)
    train, test = (
        [one for one in lessons if is_held_out(one.person) is side] for side in (False, True)
    )
    people = [len({one.person for one in side}) for side in (train, test)]
    if min(people) < _LEAST_PEOPLE:
        raise ModelError(
            f"verdicts give labels for {people[0]} people to learn from and {people[1]} to compare "
            f"on, and it takes {_LEAST_PEOPLE} of each"
        )
    make_folder(versions := context.settings.learnt_dir / KIND)
    with TemporaryDirectory(dir=context.settings.learnt_dir) as scratch:
        folder = Path(scratch) / KIND
        description = _write(current, train, folder)
        before, after = _score(current, test), _score(Model(folder), test)
        description["learnt"] = {
            "at": f"{datetime.fromtimestamp(context.now()):%Y-%m-%d %H:%M:%S}",
            "from": current.version.version,
            "series": len(train),
            "before": asdict(before),
            "after": asdict(after),
            "no_worse": after.is_no_worse_than(before),
        }
        (folder / DESCRIPTION).write_text(json.dumps(description, indent=2))
        if not (target := versions / Model(folder).version.version).exists():
            folder.rename(target)
    return Model(target)


def _lessons(context: Context, encoder: str) -> list[Lesson]:
    labelled = (
        select(SeriesRow.patient_id, SeriesRow.study_id, LookRow.embedding, VerdictRow.labels)
        .join(VerdictRow)
        .join(LookRow)
        .where(VerdictRow.stands, LookRow.encoder == encoder)
    )
    with context.database.read() as session:
        return [
            Lesson(person or str(study), np.frombuffer(embedding, "<f2").astype(np.float32), labels)
            for person, study, embedding, labels in session.execute(
                labelled.order_by(VerdictRow.id)
            )
            if embedding and labels
        ]


def _write(current: Model, lessons: Sequence[Lesson], folder: Path) -> dict[str, object]:
    arrays, description = dict(current.arrays), copy.deepcopy(current.description)
    embeddings = np.stack([one.embedding for one in lessons])
    # The prototypes stand for all that it has learnt before, and must keep their answers.
    remembered = arrays["prototypes"] * np.linalg.norm(embeddings, axis=1).mean()
    for head in HEADS:
        classes = description["classes"][head]
        if taught := [one for one in lessons if head in one.labels]:
            labels = [one.labels[head] for one in taught]
            wanted = np.equal.outer(labels, classes)
            arrays[f"{head}.weight"] = _refitted(
                current, head, np.stack([one.embedding for one in taught]), wanted, remembered
            )
            known = description["recognised"][head]
            known += [
                one for one in classes if labels.count(one) >= _RECOGNISED_FROM and one not in known
            ]
    strange = [
        one.embedding
        for one in lessons
        if weigh(current, one.embedding[None]).likeness < description["unlike_below"]
    ]
    if strange:
        arrays["prototypes"] = np.concatenate([arrays["prototypes"], unit(np.stack(strange))])
    folder.mkdir()
    shutil.copy(current.folder / "encoder.onnx", folder)
    np.savez(folder / "arrays.npz", allow_pickle=False, **arrays)
    (folder / DESCRIPTION).write_text(json.dumps(description))
    return description


def _refitted(
    model: Model, head: str, embeddings: Pixels, wanted: np.ndarray, remembered: Pixels
) -> Pixels:
    start, bias = model.arrays[f"{head}.weight"], model.arrays[f"{head}.bias"]
    temperature = model.description["temperature"][head]
    inputs = np.concatenate([embeddings, remembered]).astype(np.float64)
    targets = np.concatenate([wanted, softmax((remembered @ start.T + bias) / temperature)])
    pull = _STAY_NEAR * float(np.square(embeddings).sum(axis=1).mean())

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        odds = softmax((inputs @ (start + change.reshape(start.shape)).T + bias) / temperature)
        gradient = ((odds - targets).T @ inputs / temperature).ravel()
        return -(
            targets * np.log(odds + 1e-12)
        ).sum() + pull * change @ change / 2, gradient + pull * change

    fitted = optimize.minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B")
    return np.asarray(start + fitted.x.reshape(start.shape), np.float32)


def _score(model: Model, lessons: Sequence[Lesson]) -> Score:
    right, caught, false_alarms = [], [], 0
    for lesson in lessons:
        belief = believe(model, weigh(model, lesson.embedding[None]))
        alarm = not belief.familiar
        for head, label in lesson.labels.items():
            claims = {
                name: claim_of(head, name, belief.best("anatomy"))
                for name in model.description["classes"][head]
            }
            right.append(belief.familiar and belief.best(head) == label)
            alarm |= is_ruled_out(model, head, claims[label], belief)
            wrong = [claim for claim in claims.values() if label not in claim.covers]
            caught += [is_ruled_out(model, head, claim, belief) for claim in wrong]
        false_alarms += alarm
    return Score(
        series=len(lessons),
        right=float(np.mean(right)),
        false_alarms=false_alarms,
        caught=float(np.mean(caught)),
    )
