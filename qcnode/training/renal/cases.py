"""Images with their masks: simulated in real torsos, or a site's own."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qcnode.domain.errors import ModelError
from qcnode.domain.grid import Image
from qcnode.imaging.nifti import read_nifti
from qcnode.simulation.asl import Scan, coronal_slices, scan_kidneys
from qcnode.simulation.body import Tissue
from qcnode.simulation.kidneys import Abdomen, Section
from qcnode.spreadsheets import read_table
from qcnode.training.body.people import People

log = logging.getLogger(__name__)

_CORTEX = 1


@dataclass(frozen=True, kw_only=True)
class Case:
    """Masks give each voxel's share."""

    name: str
    m0: Image
    kidneys: Image
    t1_ms: Image | None = None
    cortex: Image | None = None

    @classmethod
    def of(cls, scan: Scan) -> "Case":
        grid, shares = scan.m0.grid, scan.shares
        return cls(
            name="simulated",
            m0=scan.m0,
            kidneys=Image(shares.kidney, grid),
            t1_ms=scan.t1_ms,
            cortex=Image(shares.cortex, grid),
        )


def abdomens(people: People) -> list[Abdomen]:
    found = [Abdomen.of(one) for one in people.torsos.values() if one.mask(Tissue.KIDNEY).any()]
    if not found:
        raise ModelError("too few of the tissue maps show kidneys")
    return found


def simulate_cases(
    torsos: Sequence[Abdomen], variations: int, rng: np.random.Generator
) -> Iterator[Case]:
    for done in range(1, variations + 1):
        for torso in torsos:
            section = Section(torso, rng, sides=rng.choice(["LR", "L", "R"], p=[0.9, 0.05, 0.05]))
            yield Case.of(scan_kidneys(section, coronal_slices(rng, 6, spread_mm=12), rng))
        if done % 10 == 0:
            log.info("simulated %d of %d variations of each person", done, variations)


def read_cases(table: Path) -> Iterator[Case]:
    """With a T1 map, a mask's 1 is cortex. Any label but 0 is kidney."""
    for row in read_table(table, {"m0", "mask"}):
        m0, mask = read_nifti(row.path("m0")), read_nifti(row.path("mask"))
        t1 = read_nifti(row.path("t1")) if row.get("t1") else None
        if any(one.voxels.ndim > 3 for one in (m0, mask, t1) if one):
            raise row.fault("each of its files must hold one volume")
        yield Case(
            name=row["m0"],
            m0=m0,
            kidneys=Image((mask.voxels > 0).astype(np.float32), mask.grid),
            t1_ms=t1,
            cortex=t1 and Image((mask.voxels == _CORTEX).astype(np.float32), mask.grid),
        )
