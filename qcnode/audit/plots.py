"""Trends as pictures that a page can hold."""

import base64
import io
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from matplotlib import dates
from matplotlib.figure import Figure

from qcnode.audit.content import Audit, indicator_name
from qcnode.audit.drift import ALL_PROTOCOLS, Key

_MOST_PLOTS = 24


@dataclass(frozen=True)
class Plot:
    title: str
    source: str
    alarm: bool


def draw_trends(audit: Audit) -> Iterator[Plot]:
    """Each shift, and then each scanner's SNR."""
    trends, keys = audit.trends, audit.trends.course.keys
    wanted = {one.key: (one.rows, one.days, one.relative) for one in trends.shifts}
    shown = {(scanner, name) for scanner, _, name in wanted}
    for row, (scanner, _, name) in enumerate(keys):
        if name == "snr" and (scanner, name) not in shown:
            wanted.setdefault((scanner, ALL_PROTOCOLS, name), ([], 0, True))[0].append(row)
    for key, (rows, recent, relative) in list(wanted.items())[:_MOST_PLOTS]:
        if (trends.course.counts[rows].sum(axis=0) > 0).sum() >= 3:
            title = f"{key[0]}: {indicator_name(key[2])}, {key[1]}"
            yield Plot(title, _draw(audit, key, rows, recent, relative), recent > 0)


def _draw(audit: Audit, key: Key, rows: list[int], recent: int, relative: bool) -> str:
    counts, medians = audit.trends.course.counts[rows], audit.trends.course.medians[rows]
    figure = Figure(figsize=(5.2, 2.1))
    figure.subplots_adjust(0.12, 0.13, 0.98, 0.87)
    axes = figure.subplots()
    if len(rows) > 1:
        centres = np.array(
            [[np.median(one[held > 0])] for one, held in zip(medians, counts, strict=True)]
        )
        medians = 100 * (medians / np.maximum(centres, 1e-9) - 1) if relative else medians - centres
        axes.set_ylabel("% from usual" if relative else "From usual", size=8)
    seen = counts.sum(axis=0) > 0
    values = (counts * medians).sum(axis=0)[seen] / counts.sum(axis=0)[seen]
    when = dates.date2num(
        [audit.date - timedelta(len(seen) - 1 - index) for index in range(len(seen))]
    )  # type: ignore[no-untyped-call]
    axes.plot(when[seen], values, ".-", color="#3b6ea5", linewidth=0.7, markersize=4)
    alarming = np.flatnonzero(seen) >= len(seen) - recent
    axes.plot(when[seen][alarming], values[alarming], "D", color="#c2410c", markersize=5)
    marks = {
        one.day: "protocol" if one.protocol else "software"
        for one in audit.trends.changes
        if one.scanner == key[0]
        and (one.protocol is None or key[1] in (one.protocol, ALL_PROTOCOLS))
    }
    for day, label in marks.items():
        style, height = ("--", 1.08) if label == "software" else (":", 1.01)
        axes.axvline(when[day], color="#555", linestyle=style, linewidth=1)
        axes.text(
            when[day], height, label, size=7, ha="right", transform=axes.get_xaxis_transform()
        )
    axes.xaxis.set_major_locator(dates.AutoDateLocator(minticks=3, maxticks=7))  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(dates.DateFormatter("%d %b"))  # type: ignore[no-untyped-call]
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file := io.BytesIO(), format="png", dpi=150)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
