"""Pictures of how a classifier and its encoder behave."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from qcnode.domain.grouping import grouped
from qcnode.training.encoder.slices import Slice

Answers = Mapping[str, Sequence[tuple[str, str, float]]]
"""By head: each series' label, the prediction, and its confidence."""

_PER_CLASS = 12
_MARKS = (("o", (5, -12)), ("s", (-14, 7)))


def plot_confusion(answers: Answers, path: Path) -> None:
    figure = Figure(figsize=(7.5 * len(answers), 7), layout="constrained")
    for axes, (head, rows) in zip(
        figure.subplots(1, len(answers), squeeze=False)[0], answers.items(), strict=True
    ):
        labels = sorted({label for label, _, _ in rows})
        predicted = [*labels, *sorted({one for _, one, _ in rows} - {*labels})]
        counts = np.zeros((len(labels), len(predicted)), int)
        for label, prediction, _ in rows:
            counts[labels.index(label), predicted.index(prediction)] += 1
        shares = counts / counts.sum(axis=1, keepdims=True)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)
        axes.set_xticks(range(len(predicted)), predicted, rotation=60, ha="right")
        axes.set_yticks(range(len(labels)), labels)
        axes.set(
            title=f"{head.capitalize()}, {len(rows)} series", xlabel="Predicted", ylabel="Label"
        )
    figure.savefig(path, dpi=90)


def plot_reliability(answers: Answers, path: Path) -> None:
    figure = Figure(figsize=(5.5, 5.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey", label="Perfectly calibrated")
    for (marker, offset), (head, rows) in zip(_MARKS, answers.items(), strict=False):
        stated = [(confidence, label == one) for label, one, confidence in rows if confidence]
        bins = grouped(
            sorted(stated), lambda pair: int(np.digitize(pair[0], [0.5, 0.7, 0.85, 0.95]))
        )
        points = np.reshape([np.mean(one, axis=0) for one in bins], (-1, 2))
        (line,) = axes.plot(*points.T, marker=marker, label=head.capitalize())
        for point, one in zip(points, bins, strict=True):
            axes.annotate(
                str(len(one)),
                point,
                xytext=offset,
                color=line.get_color(),
                textcoords="offset points",
                size=8,
            )
    axes.set(
        xlabel="Stated confidence",
        ylabel="Share that is right",
        title="Reliability, with series per point",
    )
    axes.legend(loc="upper left")
    figure.savefig(path, dpi=90)


def plot_correlations(
    embeddings: Mapping[str, NDArray[np.float32]], slices: Sequence[Slice], path: Path
) -> None:
    """Between series, sorted by anatomy and contrast: a good encoder gives diagonal blocks."""
    labelled = [
        i for i, one in enumerate(slices) if one.labels["anatomy"] and one.labels["contrast"]
    ]
    series = grouped(labelled, lambda index: slices[index].series)

    def kind(indices: list[int]) -> str:
        return "{anatomy} {contrast}".format(**slices[indices[0]].labels)

    kinds = [one[:_PER_CLASS] for one in grouped(sorted(series, key=kind), kind) if len(one) >= 4]
    sizes = np.array([len(one) for one in kinds])
    figure = Figure(figsize=(3.6 * len(embeddings) + 2, 4.2), layout="constrained")
    panels = figure.subplots(1, len(embeddings), sharey=True)
    for axes, (name, vectors) in zip(panels, embeddings.items(), strict=True):
        pooled = np.array([vectors[indices].mean(axis=0) for one in kinds for indices in one])
        image = axes.imshow(
            np.corrcoef(pooled - pooled.mean(axis=0)), cmap="RdBu_r", vmin=-1, vmax=1
        )
        axes.set(title=name, xticks=[])
    panels[0].set_yticks(sizes.cumsum() - sizes / 2 - 0.5, [kind(one[0]) for one in kinds], size=8)
    figure.colorbar(image, ax=panels, shrink=0.8, label="Correlation")
    figure.savefig(path, dpi=80)
