"""Coverage-guided fuzzing of the receive path or of the spool's recovery. It needs atheris.

python -m tests.support.fuzz receiver|spool -max_total_time=120
"""

import logging
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["qcnode"]):
    from qcnode.network import dimse
    from qcnode.network.receiver import Receiver, Terms
    from qcnode.store.spool import Spool

TERMS = Terms(caller="MR1", storage_contexts={1: (b"1.2", b"1.2.840.10008.1.2")}, largest_pdu=64)
FOLDER = Path(tempfile.mkdtemp())
OBJECTS = [b"first", b"second" * 9, b"third"]


class Memory:
    def draft(self, *_):
        return self

    def write(self, _data):
        pass

    commit = discard = lambda _: None


def receiver(data):
    machine = Receiver(Memory(), lambda: TERMS, len)
    with suppress(dimse.ProtocolError):
        for start in range(1, len(data), step := data[0] + 1 if data else 1):
            machine.feed(memoryview(data)[start : start + step])
    machine.close()


def spool(data):
    """Whatever is found in a damaged segment and passes its checksum is what was written."""
    (FOLDER / "spool/fuzzed.log").write_bytes(data)
    for record in Spool(FOLDER).records("fuzzed.log"):
        assert not record.is_intact() or b"".join(record.chunks()) in OBJECTS


def seeds():
    values = {2: b"1.2\0", 0x100: b"\1\0", 0x110: b"\7\0", 0x800: b"\0\0", 0x1000: b"1.23"}
    command = b"".join(dimse._ELEMENT.pack(0, key, len(one)) + one for key, one in values.items())
    written = Spool(FOLDER)
    for content in OBJECTS:
        draft = written.draft("MR1", "1.2")
        draft.write(content)
        draft.commit()
    exchange = dimse.p_data(1, 3, command, 40) + dimse.p_data(1, 2, b"pixels" * 9, 40)
    return {
        "receiver": b"\5" + 2 * exchange,
        "spool": (FOLDER / "spool" / written.segments()[0]).read_bytes(),
    }


if __name__ == "__main__":
    logging.disable()
    target, *options = sys.argv[1:]
    (corpus := FOLDER / "corpus").mkdir()
    (corpus / "seed").write_bytes(seeds()[target])
    atheris.Setup(
        [sys.argv[0], str(corpus), *options], {"receiver": receiver, "spool": spool}[target]
    )
    atheris.Fuzz()
