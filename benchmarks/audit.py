"""A day of 500 and of 5,000 series, over a year that the nightly audits have summed up."""

import os
import subprocess
from contextlib import closing
from datetime import timedelta

from benchmarks.timing import REPEATS, seconds, spread
from qcnode.audit import days
from qcnode.pipeline.context import Context
from qcnode.settings import Settings
from qcnode.store.tables import DayRow
from tests.support.fleet import FIRST_DAY, Fleet
from tests.support.tools import QCNODE

DAY = 364


def run_all(folder):
    for scanners in (5, 50):
        data = folder / str(scanners)
        fleet = Fleet(
            scanners=scanners,
            protocols=20,
            series_a_day=5,
            snr_drop=(0, DAY - 1),
            new_echo_time=(1, DAY),
            upgrade=(0, DAY - 1),
        )
        with closing(Context.open(Settings(data_dir=data))) as context:
            fleet.record(context, range(DAY - 6, DAY + 1))
            # To save an hour of simulation, the earlier weeks repeat four.
            weeks = [days.encoded(days.summarise(fleet.day(number))) for number in range(28)]
            with context.database.write() as session:
                session.add_all(
                    DayRow(date=str(FIRST_DAY + timedelta(one)), summary=weeks[one % 28])
                    for one in range(DAY - 6)
                )
        command = [
            *QCNODE,
            "audit",
            "--date",
            str(FIRST_DAY + timedelta(DAY)),
            "--out",
            os.environ.get("QCNODE_SCREENSHOTS", data),
        ]
        peaks = []

        def audit(command=command, data=data, peaks=peaks):
            with subprocess.Popen(
                command, env=os.environ | {"QCNODE_DATA_DIR": str(data)}, stdout=subprocess.DEVNULL
            ) as process:
                _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            peaks.append(usage.ru_maxrss / 1024)

        times = [seconds(audit) for _ in range(REPEATS)]
        print(
            f"  {len(fleet.day(DAY))} series: {spread(times, 1)} s, {max(peaks):.0f} MB", flush=True
        )
