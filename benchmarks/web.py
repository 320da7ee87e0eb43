"""The review pages over a real socket, with 20,000 and 200,000 series in the database."""

from contextlib import closing

import numpy as np
from sqlalchemy import insert, select

from benchmarks import inputs
from benchmarks.timing import seconds, spread
from qcnode.pipeline.context import Context
from qcnode.settings import load_settings
from qcnode.store.tables import SeriesRow, StudyRow
from tests.support.node import Node
from tests.support.web import Client, browser, token_for

QUERIES = {
    "worklist": {},
    "by a rare finding, in any state": {"state": "any", "finding": "blank_image"},
    "passed, by scanner and date": {"state": "passed", "scanner": "MR7", "until": "2026-03-01"},
    "by patient": {"search": "P1234"},
}
NEXT_SLICE = """async () => {
    const label = document.getElementById("position"), began = performance.now();
    const shown = new Promise((go) => new MutationObserver(go).observe(label, {childList: true}));
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowDown", bubbles: true}));
    await shown;
    await new Promise(requestAnimationFrame);
    return performance.now() - began;
}"""


def run_all(folder):
    with Node(folder) as node, closing(Context.open(load_settings(node.config))) as context:
        inputs.store(node.peer, inputs.series(folder / "images", 100))
        node.settle()
        client = Client(node.web_port, token_for(context, "bench"))
        for first, last in ((1, 20_000), (20_000, 200_000)):
            _fill(context, first, last)
            for name, query in QUERIES.items():
                _time(f"{last:,} series, {name}", client.post, "/api/worklist/rows", json=query)
            for path in ("/", "/series/1", "/status", "/metrics"):
                _time(f"{last:,} series, {path}", client.get, path)

        def judge():
            seen = client.get("/api/series/1").json()["report_id"]
            return client.post("/api/series/1/verdict", json={"report_id": seen, "faulty": True})

        _time("a verdict, with its report", judge)
        with browser() as chromium:
            page = chromium.new_page(
                extra_http_headers={"Authorization": client.headers["Authorization"]}
            )
            page.goto(f"{client.base}/series/1", wait_until="networkidle")
            print(
                "  the next slice on the screen:",
                spread([page.evaluate(NEXT_SLICE) for _ in range(40)], 0),
                "ms",
            )


def _time(name, call, *arguments, **options):
    times = [
        1000 * seconds(lambda: call(*arguments, **options).raise_for_status()) for _ in range(7)
    ]
    print(f"  {name}: {spread(times, 0)} ms", flush=True)


def _fill(context, first, last):
    """With copies of a real row, so that they are as wide. One in ten awaits review."""
    rng = np.random.default_rng(0)
    with context.database.write() as session:
        real = dict(session.execute(select(SeriesRow.__table__).limit(1)).mappings().one())
        study = insert(StudyRow).values(uid=str(first), last_arrival_at=0).returning(StudyRow.id)
        real["study_id"] = session.scalar(study)
        for start in range(first, last, 5000):
            rows = [
                real
                | {
                    "id": number + 1,
                    "uid": str(number),
                    "report_id": None,
                    "patient_id": f"P{number // 10}",
                }
                | {"scanner": f"MR{number % 50}", "first_arrival_at": 1_767_225_600 + 150 * number}
                | (
                    {
                        "state": "flagged",
                        "review": "open",
                        "gravity": int(rng.integers(1, 20)),
                        "faults": " missing_slices ",
                    }
                    if number % 10 == 0
                    else {}
                )
                for number in range(start, min(start + 5000, last))
            ]
            session.execute(insert(SeriesRow), rows)
