"""Simulated indicators of several scanners, day by day. No images are made.

Patients differ, with heavy tails. Each scanner has good and bad days, and quiet weekends.
"""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from sqlalchemy import insert, select

from qcnode.audit.days import Arrival, bounds
from qcnode.store.tables import SeriesRow, StudyRow

FIRST_DAY = date(2026, 1, 1)
NAMES = ("t2_tse_tra", "t1_vibe_dixon", "t1_mprage", "t2_flair", "pd_tse_fs", "ep2d_diff")
# Each one's usual value, and its SD between patients and between days, on a log scale.
SPREADS = {
    "snr": (40, 0.15, 0.02),
    "ghosting": (1.5, 0.5, 0.03),
    "sharpness": (0.5, 0.05, 0.005),
    "non_uniformity": (15, 0.2, 0.01),
    "confidence@1": (0.9, 0.03, 0),
    **{f"embedding_{number}@1": (1, 0.3, 0.01) for number in range(1, 7)},
}
DIXON = {
    "liver_fat@1": (5, 0.7, 0),
    "liver_fat_sd@1": (0.5, 0.3, 0),
    "visceral_fat@1": (3, 0.5, 0),
    "adipose_fat_fraction": (90, 0.015, 0.002),
}


@dataclass(frozen=True, kw_only=True)
class Fleet:
    """What is planted is given as a scanner and its first day."""

    scanners: int = 6
    protocols: int = 6
    series_a_day: float = 8
    """Of each protocol, on a weekday."""
    seed: int = 0
    snr_drop: tuple = ()
    new_echo_time: tuple = ()
    fat_drift: tuple = ()
    upgrade: tuple = ()
    silence: tuple = ()

    def day(self, number):
        rng, arrivals = np.random.default_rng([self.seed, number]), []
        weekend = (FIRST_DAY + timedelta(number)).weekday() > 4
        for scanner in range(self.scanners):

            def since(planted, scanner=scanner):
                return max(0, number - planted[1] + 1) if planted[:1] == (scanner,) else 0

            mood = dict(
                zip(SPREADS | DIXON, rng.standard_normal(len(SPREADS | DIXON)), strict=True)
            )
            for protocol in range(0 if since(self.silence) else self.protocols):
                spreads, count = (
                    SPREADS | (DIXON if protocol == 1 else {}),
                    rng.poisson(self.series_a_day * (0.3 if weekend else 1)),
                )
                values = {
                    name: usual
                    * np.exp(patients * 0.8 * rng.standard_t(5, count) + days * mood[name])
                    for name, (usual, patients, days) in spreads.items()
                }
                values["snr"] *= 0.85 if since(self.snr_drop) else 1
                for name in values.keys() & {"liver_fat@1", "adipose_fat_fraction"}:
                    values[name] += min(since(self.fat_drift), 3)  # a point a day, for three days
                for index in range(count):
                    parameters = {
                        "echo_ms": 120.0 if since(self.new_echo_time) and protocol == 0 else 100.0,
                        "repetition_ms": round(4000 * rng.lognormal(0, 0.1)),
                        "slice_mm": 5.0 if rng.random() < 0.03 else 4.0,
                    }
                    flagged = rng.random() < 0.02
                    arrivals.append(
                        Arrival(
                            id=0,
                            scanner=f"MR{scanner}",
                            software="XA60" if since(self.upgrade) else "XA50",
                            protocol=NAMES[protocol % len(NAMES)] + "_2" * (protocol // len(NAMES)),
                            state="flagged" if flagged else "passed",
                            faults=["missing_slices"] * flagged,
                            dismissed=False,
                            latency_s=5 + rng.exponential(1),
                            indicators={
                                "values": {name: float(one[index]) for name, one in values.items()},
                                "parameters": parameters,
                            },
                        )
                    )
        return arrivals

    def record(self, context, numbers):
        with context.database.write() as session:
            study = session.scalar(select(StudyRow.id)) or session.scalar(
                insert(StudyRow).values(uid="1", last_arrival_at=0).returning(StudyRow.id)
            )
            for number in numbers:
                at = bounds(FIRST_DAY + timedelta(number), None)[0] + 43_200
                shared = {
                    "study_id": study,
                    "caller": "MR",
                    "first_arrival_at": at,
                    "last_arrival_at": at,
                }
                rows = [
                    shared
                    | {
                        key: getattr(one, key)
                        for key in (
                            "scanner",
                            "software",
                            "protocol",
                            "state",
                            "latency_s",
                            "indicators",
                        )
                    }
                    | {
                        "uid": f"{number}.{index}",
                        "faults": "".join(f" {code} " for code in one.faults),
                    }
                    for index, one in enumerate(self.day(number))
                ]
                session.execute(insert(SeriesRow), rows)
