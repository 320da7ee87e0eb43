"""The whole node's memory over 100,000 small images."""

import pydicom

from benchmarks import inputs
from benchmarks.timing import memory_mb
from tests.support.images import edit
from tests.support.node import Node

IMAGES, AT_A_TIME, IN_A_SERIES = 100_000, 10_000, 200


def run_all(folder):
    small = pydicom.dcmread(inputs.series(folder / "one", 1)[0]).pixel_array[::4, ::4]
    paths = edit(
        inputs.series(folder / "one", IN_A_SERIES), Rows=64, Columns=64, PixelData=small.tobytes()
    )
    header, templates = pydicom.dcmread(paths[0]), [path.read_bytes() for path in paths]
    uids = [pydicom.dcmread(path).SOPInstanceUID.encode() for path in paths]
    with Node(folder / "node") as node:
        pids, sizes = [node.process.pid, *node.children()], []
        for start in range(0, IMAGES, AT_A_TIME):
            for number in range(start, start + AT_A_TIME):
                series, index = divmod(number, IN_A_SERIES)
                content = templates[index]
                for uid in (
                    uids[index],
                    header.SeriesInstanceUID.encode(),
                    header.StudyInstanceUID.encode(),
                ):
                    content = content.replace(uid, uid[:-4] + b"%04d" % series)
                (folder / f"{number - start:05}.dcm").write_bytes(content)
            inputs.store(node.peer, sorted(folder.glob("*.dcm")))
            assert node.settle().instances == start + AT_A_TIME
            sizes.append(round(memory_mb(pids, "VmRSS")))
    print(f"  MB after each {AT_A_TIME:,} images: {sizes}")
