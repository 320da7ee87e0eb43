"""Forgiving and quick access to header values. A value that is malformed counts as absent."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Generic, TypeVar

from pydicom import Dataset, config
from pydicom.charset import convert_encodings
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.multival import ConstrainedList
from pydicom.tag import BaseTag
from pydicom.values import convert_value

# Scanners break the rules for values all the time, and pydicom's warnings would quote patient data.
config.settings.reading_validation_mode = config.IGNORE

_ABSURD = 1e15  # also keeps out NaN and infinity

T = TypeVar("T")
Elements = dict[int, DataElement | RawDataElement]
Key = str | tuple[int, str, int, str]
"""A keyword, or a private element as its group, creator, offset and VR."""


class Tags:
    """The elements of a data set, which those of a frame may overlay."""

    def __init__(self, elements: Elements, charset: tuple[str, ...]):
        self._elements = elements
        self._charset = charset

    @classmethod
    def of(cls, *datasets: Dataset) -> "Tags":
        return cls.among(cls({}, ()).overlaid(datasets)._elements)

    @classmethod
    def among(cls, elements: Elements) -> "Tags":
        return cls(elements, cls(elements, ()).texts("SpecificCharacterSet"))

    def overlaid(self, datasets: Iterable[Dataset]) -> "Tags":
        elements = self._elements.copy()
        for dataset in datasets:
            elements.update(zip(map(int, dataset.keys()), dataset.values(), strict=True))
        return Tags(elements, self._charset)

    def only(self, keys: Iterable[Key]) -> tuple[object, ...]:
        """Something hashable that is equal whenever these elements are."""
        elements = [self._elements.get(self._tag(key)) for key in keys]
        raw = [e and (e.value if isinstance(e, RawDataElement) else str(e.value)) for e in elements]
        return (*raw, self._charset)

    def texts(self, key: Key) -> tuple[str, ...]:
        return tuple([str(value).replace("\0", "").strip() for value in self._values(key)])

    def text(self, *keys: Key) -> str:
        """The first of these elements that has a value."""
        for key in keys:
            if text := " ".join(self.texts(key)).strip():
                return text
        return ""

    def numbers(self, key: Key) -> tuple[float, ...]:
        try:
            numbers = tuple(map(float, self._values(key)))  # type: ignore[arg-type]
        except (TypeError, ValueError):
            return ()
        return numbers if all(abs(number) < _ABSURD for number in numbers) else ()

    def number(self, *keys: Key) -> float | None:
        for key in keys:
            if numbers := self.numbers(key):
                return numbers[0]
        return None

    def blob(self, key: Key) -> bytes:
        return b"".join(value for value in self._values(key) if isinstance(value, bytes))

    def items(self, key: Key) -> list[Dataset]:
        return [value for value in self._values(key) if isinstance(value, Dataset)]

    def _values(self, key: Key) -> tuple[object, ...]:
        tag = self._tag(key)
        element = self._elements.get(tag)
        if element is None:
            return ()
        if not isinstance(element, RawDataElement):
            return _as_tuple(element.value)
        vr = element.VR
        if vr in (None, "UN"):
            vr = dictionary_VR(tag)[:2] if isinstance(key, str) else key[3]
        assert vr is not None
        # Nearly every value recurs in each image of a series.
        convert = _convert_once if element.length < 256 else _convert
        implicit = element.is_implicit_VR or element.VR == "UN"
        return convert(vr, element.value, implicit, element.is_little_endian, self._charset)

    def _tag(self, key: Key) -> int:
        if isinstance(key, str):
            return keyword_dict[key]
        group, creator, offset, _ = key
        block = 0x10
        while (owner := self._elements.get(group << 16 | block)) is not None:
            name = owner.value.decode("latin-1") if isinstance(owner.value, bytes) else owner.value
            if str(name).strip("\0 ").upper() == creator:
                return group << 16 | block << 8 | offset
            block += 1
        # De-identification can remove the creator and leave its elements.
        return group << 16 | 0x1000 | offset if block == 0x10 else -1


def _convert(
    vr: str, value: bytes | None, implicit: bool, little_endian: bool, charset: tuple[str, ...]
) -> tuple[object, ...]:
    if not value:
        return ()
    raw = RawDataElement(BaseTag(0), vr, len(value), value, 0, implicit, little_endian)
    try:
        return _as_tuple(convert_value(vr, raw, convert_encodings(list(charset))))
    except Exception:  # noqa: BLE001 (pydicom has no one error for a malformed value)
        return ()


_convert_once = lru_cache(maxsize=8192)(_convert)


def _as_tuple(value: object) -> tuple[object, ...]:
    if isinstance(value, list | ConstrainedList):
        return tuple(value)
    return () if value is None else (value,)


class Memo(Generic[T]):
    """Reads a value once for all the images that agree in `keys`, which then share it."""

    def __init__(self, read: Callable[[Tags], T], keys: Iterable[Key]) -> None:
        self._read = read
        self._keys = tuple(keys)
        self._known: dict[tuple[object, ...], T] = {}

    def __call__(self, tags: Tags) -> T:
        key = tags.only(self._keys)
        if (value := self._known.get(key)) is None:
            if len(self._known) > 512:
                self._known = {}
            value = self._known[key] = self._read(tags)
        return value
