"""How soon the audit finds what is planted in simulated years, and how often it cries wolf."""

from qcnode.audit import days
from qcnode.audit.changes import find_changes
from qcnode.audit.content import TREND_DAYS
from qcnode.audit.drift import RECENT_DAYS, Course, family, find_drift
from qcnode.settings.analysis import Tolerances
from tests.support.fleet import Fleet

YEARS = range(101, 106)
FAT = ("adipose_fat_fraction", "liver_fat")


def run_all(_folder):
    for seed in YEARS:
        first = 100 + seed % 7  # each year starts its faults on other weekdays
        fleet = Fleet(
            seed=seed,
            snr_drop=(0, first),
            new_echo_time=(1, first + 80),
            fat_drift=(2, first + 160),
        )
        year = [days.summarise(fleet.day(number)) for number in range(365)]
        found, false, last_seen = {}, 0, {}
        for day in range(365):
            for shift in find_drift(Course.of(year[max(0, day + 1 - TREND_DAYS) : day + 1])).shifts:
                scanner, name = shift.key[0], family(shift.key[2])
                if (scanner, name) == ("MR0", "snr") and day >= fleet.snr_drop[1]:
                    found.setdefault("SNR", day - fleet.snr_drop[1] + 1)
                elif scanner == "MR2" and name in FAT and day >= fleet.fat_drift[1]:
                    found.setdefault("fat fraction", day - fleet.fat_drift[1] + 1)
                else:
                    false += last_seen.get(shift.subject, -99) < day - RECENT_DAYS
                    last_seen[shift.subject] = day
        changes = find_changes(year, Tolerances())
        planted = [one for one in changes if one.scanner == "MR1" and one.what.startswith("TE")]
        found["TE"] = planted[0].day - fleet.new_echo_time[1] + 1
        print(
            f"  year {seed}: found on day {found}; {false} false drift alarms, "
            f"{len(changes) - 1} false changes",
            flush=True,
        )
