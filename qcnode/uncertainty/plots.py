"""Pictures of how well estimates and their uncertainty agree with the truth."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qcnode.uncertainty import qubrats
from qcnode.uncertainty.agreement import LEVELS, REMOVED, Comparison
from qcnode.uncertainty.ensemble import Z_95

_LINES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))


def plot_curves(named: Mapping[str, qubrats.Curves], path: Path) -> None:
    figure = Figure(figsize=(12, 4.6), layout="constrained")
    panels = figure.subplots(1, 3, sharex=True)
    for index, (name, curves) in enumerate(named.items()):
        label = "{name}: {score:.3f} (with none: {score_without_uncertainty:.3f})"
        for axes, curve in zip(panels, (curves.dice, curves.ftp, curves.ftn), strict=True):
            axes.plot(
                qubrats.THRESHOLDS,
                curve,
                linestyle=_LINES[index % len(_LINES)],
                label=label.format(name=name, **curves.figures),
            )
    titles = (
        "Dice of the voxels kept",
        "True positives filtered out",
        "True negatives filtered out",
    )
    for axes, title in zip(panels, titles, strict=True):
        axes.set(title=title, xlabel="Highest uncertainty kept", xlim=(100, 0))
        axes.grid(alpha=0.3)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    _save(figure, path)


def plot_agreement(named: Mapping[str, Comparison], path: Path) -> None:
    """A row for each quantity: agreement, Bland-Altman, calibration and sparsification."""
    figure = Figure(figsize=(14, 3.2 * len(named)), layout="constrained")
    for row, (name, one) in zip(
        figure.subplots(len(named), 4, squeeze=False), named.items(), strict=True
    ):
        agreement, differences, calibration, sparsification = row
        agreement.errorbar(one.truths, one.values, Z_95 * one.sds, fmt=".", elinewidth=0.5)
        agreement.axline((one.truths.mean(),) * 2, slope=1, color="grey", linestyle=":")
        agreement.set(xlabel="Reference", ylabel="Estimate")
        agreement.set_title(name, loc="left", weight="bold", parse_math=False)
        _bland_altman(differences, one)
        calibration.plot([0, 1], [0, 1], ":", color="grey")
        calibration.plot(LEVELS, one.coverage(LEVELS))
        calibration.set(xlabel="Stated level of the interval", ylabel="Share covered")
        sparsification.plot(REMOVED, one.sparsified(one.sds), label="By stated SD")
        sparsification.plot(REMOVED, one.sparsified(np.abs(one.errors)), ":", label="By true error")
        sparsification.set(xlabel="Share removed", ylabel="Mean error of the rest", ylim=0)
        sparsification.legend()
    _save(figure, path)


def plot_methods(results: Mapping[str, Mapping[str, Comparison]], path: Path) -> None:
    """A column for each quantity, and a line for each method."""
    figure = Figure(figsize=(3 * len(results) + 1, 6.6), layout="constrained")
    panels = figure.subplots(2, len(results), squeeze=False)
    for (calibration, sparsification), (quantity, methods) in zip(
        panels.T, results.items(), strict=True
    ):
        calibration.plot([0, 1], [0, 1], color="lightgrey")
        for line, (name, one) in zip(_LINES, methods.items(), strict=False):
            calibration.plot(LEVELS, one.coverage(LEVELS), linestyle=line, label=name)
            sparsification.plot(REMOVED, one.sparsified(one.sds), linestyle=line)
        calibration.set(title=quantity.replace("_", " "), xlabel="Stated level")
        sparsification.set(xlabel="Share removed, by stated SD", ylim=0)
    panels[0, 0].set_ylabel("Share covered")
    panels[1, 0].set_ylabel("Mean error of the rest")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    _save(figure, path)


def _bland_altman(axes: Axes, one: Comparison) -> None:
    axes.plot((one.values + one.truths) / 2, one.errors, ".")
    low, high = one.limits_of_agreement
    for level, line in ((low, "--"), (one.errors.mean(), "-"), (high, "--")):
        axes.axhline(level, color="grey", linestyle=line)
    axes.set(xlabel="Mean of both", ylabel="Estimate less reference")


def _save(figure: Figure, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=80)
