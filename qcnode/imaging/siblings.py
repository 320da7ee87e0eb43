"""Reading a header by how it differs from another. The images of a series differ in little."""

from collections.abc import MutableSequence
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from pydicom.datadict import keyword_dict
from pydicom.filereader import data_element_generator

from qcnode.imaging.tags import Elements

PREAMBLE = 132
_LAST_OF_META = 0x0002_FFFF
_PIXEL_DATA = b"\xe0\x7f\x10\x00"
_DECIDE_THE_REST = {keyword_dict["TransferSyntaxUID"], keyword_dict["SpecificCharacterSet"]}


@dataclass(frozen=True)
class Sibling:
    """A little-endian header. Both methods take a stream that stands after the preamble."""

    implicit: bool
    encoding: str | MutableSequence[str]
    elements: Elements
    encoded: list[tuple[int, bytes]]

    @classmethod
    def read(
        cls, stream: BinaryIO, implicit: bool, encoding: str | MutableSequence[str]
    ) -> "Sibling":
        sibling, start = cls(implicit, encoding, {}, []), stream.tell()
        for as_implicit, last in ((False, _LAST_OF_META), (implicit, 0x7FE0_0007)):
            for element in data_element_generator(
                stream,
                as_implicit,
                True,
                lambda tag, *_, last=last: tag > last,
                encoding=encoding,
            ):
                size = stream.tell() - start
                stream.seek(start)
                sibling.elements[int(element.tag)] = element
                sibling.encoded.append((int(element.tag), stream.read(size)))
                start += size
        return sibling

    def read_another(self, stream: BinaryIO) -> Elements | None:
        """None unless it has the same tags. Only elements whose bytes differ are parsed."""
        elements, read = self.elements.copy(), stream.read
        in_meta = data_element_generator(stream, False, True)
        in_data = data_element_generator(stream, self.implicit, True, encoding=self.encoding)
        with suppress(Exception):  # reading it in full will tell what is wrong
            for tag, known in self.encoded:
                if (found := read(len(known))) != known:
                    if found[:4] != known[:4] or tag in _DECIDE_THE_REST:
                        return None
                    stream.seek(-len(found), 1)
                    elements[tag] = next(in_data if tag > _LAST_OF_META else in_meta)
            if read(4) == _PIXEL_DATA:
                stream.seek(-4, 1)
                return elements
        return None
