"""Writes the tables of conformance.md from the code: python -m docs.conformance"""

import re
from pathlib import Path

from pydicom.pixels import get_decoder
from pydicom.uid import UID, AllTransferSyntaxes

from qcnode.domain.identity import IMPLEMENTATION_NAME, IMPLEMENTATION_UID
from qcnode.domain.stack import MAX_VOXELS
from qcnode.imaging import header, layout
from qcnode.imaging.instance import MR_CLASSES
from qcnode.network import commitment, listener, query, receiver, sender
from qcnode.network.dimse import Status
from qcnode.network.entity import VERIFICATION
from qcnode.reports import KINDS

PAGE = Path(__file__).with_suffix(".md")


def decodes(syntax):
    try:
        return get_decoder(syntax).is_available
    except NotImplementedError:
        return False


def named(*uids):
    return [(UID(one).name, f"`{one}`") for one in uids]


def tables():
    scu = named(
        *dict.fromkeys([*sender.SR_CLASSES.values(), *KINDS]),
        commitment.PUSH_MODEL,
        query.FIND,
        query.MOVE,
        query.GET,
    )
    return {
        "identity": [
            ("Item", "Value"),
            ("Implementation Class UID", f"`{IMPLEMENTATION_UID}`"),
            ("Implementation Version Name", f"`{IMPLEMENTATION_NAME}`"),
        ],
        "services": [
            ("SOP class", "UID", "Role"),
            *((*row, "SCU, SCP") for row in named(VERIFICATION)),
            *((*row, "SCP, and analysed") for row in named(*MR_CLASSES)),
            ("Every other storage class", "", "SCP, and skipped"),
            *((*row, "SCU") for row in scu),
        ],
        "syntaxes": [("Transfer syntax", "UID"), *named(*filter(decodes, AllTransferSyntaxes))],
        "statuses": [
            ("Status", "Meaning"),
            *((f"`{one:04X}`", one.name.replace("_", " ").capitalize()) for one in Status),
        ],
        "limits": [
            ("Limit", "Value", "Beyond it"),
            ("Associations at a time", listener.MAX_ASSOCIATIONS, "Rejected as transient"),
            (
                "Silence before a request, and within an association",
                f"{listener.GREETING_S} s, {listener.IDLE_S} s",
                "Closed",
            ),
            ("An object", f"{receiver.MAX_OBJECT_BYTES >> 30} GB", "`A700`"),
            ("Any other message", f"{receiver.MAX_MESSAGE_BYTES >> 20} MB", "Aborted"),
            (
                "A header, or a deflated object once inflated",
                f"{header.MAX_INFLATED_BYTES >> 20} MB",
                "Unreadable",
            ),
            ("Elements in a header", f"About {header.MAX_HEADER_READS // 2:,}", "Unreadable"),
            ("Pixels in a frame", f"{layout.MAX_FRAME_PIXELS:,}", "Unreadable"),
            ("Frames in an object", f"{layout.MAX_FRAMES:,}", "Unreadable"),
            (
                "Voxels in a volume that is measured, or in a NIfTI file",
                f"{MAX_VOXELS:,}",
                "Unreadable",
            ),
        ],
    }


def page():
    text = PAGE.read_text()
    for name, (heading, *rows) in tables().items():
        lines = "".join(
            f"| {' | '.join(map(str, row))} |\n" for row in (heading, ["---"] * len(heading), *rows)
        )
        text = re.sub(rf"(<!-- {name} -->\n)(\|.*\n)*", rf"\g<1>{lines}", text)
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
