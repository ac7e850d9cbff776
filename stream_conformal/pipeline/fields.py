"""Fields that dotted names reach, and fields that are copied to an answer as they were written."""

import collections
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from .answers import Answer

Fields = dict[str, msgspec.Raw]

_decode = msgspec.json.Decoder(Fields).decode
_LINE_BREAKS = bytes.maketrans(b"\r\n", b"  ")


class FieldFinder:
    """Reads a line's own fields, and adds the nested ones that `names` reach.

    A key that has the dot in it comes first.

    >>> found = FieldFinder(["a.b", "c.d"]).find(b'{"a": {"b": 1.50}, "c": {"d": 1}, "c.d": 2}')
    >>> bytes(found["a.b"]), bytes(found["c.d"])
    (b'1.50', b'2')
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._leaves: dict[str, dict[str, str]] = collections.defaultdict(dict)
        self._branches: dict[str, dict[str, str]] = collections.defaultdict(dict)
        """By the path to an object: each key to look for in it, and that key's own path."""
        for name in names:
            cuts = [0, *(place + 1 for place, letter in enumerate(name) if letter == ".")]
            for start in cuts:
                if start:
                    self._leaves[name[:start]][name[start:]] = name
                for end in reversed(cuts):
                    if end > start:
                        self._branches[name[:start]][name[start : end - 1]] = name[:end]

    def find(self, line: bytes) -> Fields:
        found = _fields_of(line)
        self._descend(found, "", found)
        return found

    def _descend(self, fields: Fields, path: str, found: Fields) -> None:
        for key, inner_path in self._branches[path].items():
            if (text := bytes(fields.get(key, b""))).startswith(b"{"):
                inner = _fields_of(text)
                for leaf, name in self._leaves[inner_path].items():
                    if leaf in inner:
                        found.setdefault(name, inner[leaf])
                self._descend(inner, inner_path, found)


def paths_in(text: bytes, depth: int) -> Iterator[str]:
    """Yield the dotted name of each field of an object, down to so many levels below it."""
    for key, value in _fields_of(text).items():
        yield key
        if depth and (inner := bytes(value)).startswith(b"{"):
            yield from (f"{key}.{path}" for path in paths_in(inner, depth - 1))


def _fields_of(text: bytes) -> Fields:
    try:
        return _decode(text)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        fields = msgspec.convert(read_loosely(text), dict[str, Any])
        return {name: msgspec.Raw(json.dumps(value).encode()) for name, value in fields.items()}


def read_loosely(line: bytes) -> Any:
    """Read a line that msgspec would not. Python's json writes NaN, and only it reads that."""
    try:
        fields = json.loads(line.decode("utf-8-sig"))
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON at character {error.pos + 1}: {error.msg}") from None
    msgspec.json.encode(fields)  # refuses text that could not be answered or saved
    return fields


def copy_of(field: msgspec.Raw | None) -> Any:
    """Return a field as an answer's line can hold it: on one line, and with null for NaN."""
    if field is None:
        return msgspec.UNSET
    text = bytes(field).translate(_LINE_BREAKS)
    text.decode()  # refuses what is not UTF-8
    try:
        return msgspec.json.decode(text, type=msgspec.Raw)
    except msgspec.DecodeError:
        return json.loads(text)


class Passer:
    """Extends answers of one `kind` by the fields in `names`."""

    def __init__(self, kind: Any, names: Sequence[str]) -> None:
        for name in set(names) & set(kind.__struct_encode_fields__):
            raise ValueError(f"{name!r} cannot be passed through, since an answer has its own")
        spelt = {f"passed_{place}": name for place, name in enumerate(names)}
        fields = [(field, Any, msgspec.UNSET) for field in spelt]
        self._kind = msgspec.defstruct("Answer", fields, bases=(kind,), rename=spelt, gc=False)

    def extend(self, answer: Answer, values: Sequence[Any]) -> Any:
        return self._kind(*msgspec.structs.astuple(answer), *values)
