"""What an event line holds, and the limits on it."""

import itertools
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any

import msgspec

from ..engine import Settings
from ..formulas.scores import Score
from ..text.labels import PREFIX
from ..text.names import lookalike
from .fields import FieldFinder, copy_of, paths_in, read_loosely
from .labels import fields_of

MAX_LINE_BYTES = 4 * 2**20
MAX_NESTING = 100
MAX_NAME_LENGTH = 1024
"""Of an id, a group or a label, since the engine keeps many of each."""

ABSENT = msgspec.UNSET
"""The `y` of a line that has no such field. A null is a label known to be missing."""

Event = Any
"""A record with `id`, `y`, the three times, the prediction's parts and the group's."""

_Name = Annotated[str, msgspec.Meta(max_length=MAX_NAME_LENGTH)]
_Probabilities = dict[_Name, float | None] | list[float] | float | bool | _Name
_FIELD = b'"' + PREFIX.encode()
_STRINGS = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_A_NUMBER = re.compile(r"^Expected `float( \| null)?`, got `str` - at `\$\.(.*)`$")
_BRACKETS = re.compile(rb"[\[\]{}]")


def prediction_parts(settings: Settings) -> tuple[str, ...]:
    """Return the fields that make up a prediction. A line that has the first is one."""
    score = settings.score
    if isinstance(score, Score):
        return ("y_pred",) * score.reads_y_pred + score.inputs
    return ("y_pred",)


class EventReader:
    """Decodes lines. `names` gives the user's field for a part, or '' to ignore that part.

    For `group` it gives any number of fields. By default that is `group`, where a line has one.
    It may give any number for `context` too. A name may reach a nested field by dots.
    Where a line lacks a part's field, the one in `spare_names` is read.
    With `passed`, each event's `passed` has the values of those fields.
    """

    def __init__(
        self,
        settings: Settings,
        names: Mapping[str, Any],
        passed: Sequence[str] = (),
        spare_names: Mapping[str, str] | None = None,
    ) -> None:
        names = dict(names)
        context = {f"context_{n}": name for n, name in enumerate(names.pop("context", ()))}
        self.context_parts = context
        self.needs_groups = bool(names.get("group"))
        groups = {
            f"group_{place}": name for place, name in enumerate(names.pop("group", ["group"]))
        }
        self.group_parts, self.prediction_parts = list(groups), prediction_parts(settings)
        names |= groups | context
        kinds: dict[str, Any] = {
            "id": int | _Name,
            **dict.fromkeys(groups, int | float | bool | _Name),
            **dict.fromkeys(context, int | float | bool | str),
            "time": float | str,
            "label_time": float | str,
            "target_time": float | str,
            "y": float,
            **dict.fromkeys(self.prediction_parts, float),
        }
        if settings.classifies:
            kinds |= {"y": int | float | bool | _Name, "y_pred": _Probabilities}
        for part in names.keys() - kinds.keys():
            raise ValueError(f"the {settings.score.name} score does not read {part}")
        self.names = {part: names.get(part, part) for part in kinds}
        read = {part: name for part, name in self.names.items() if name}
        for part, name in context.items():  # a field that is read already is not read twice
            if others := [other for other in read if read[other] == name and other not in context]:
                self.context_parts = {
                    others[0] if each == part else each: n for each, n in self.context_parts.items()
                }
                del read[part]
        for first, second in itertools.combinations(read, 2):
            if read[first] == read[second]:
                roles = " and ".join(
                    "group" if part in groups else part for part in (first, second)
                )
                raise ValueError(f"the field {read[first]!r} cannot be both {roles}")
        defaults = dict.fromkeys(kinds) | dict.fromkeys(
            ["y", *context, *(groups if self.needs_groups else ())], ABSENT
        )
        self.named_parts = [*(groups if self.needs_groups else ()), *self.context_parts]
        """Those of the group and the context whose fields the user has named."""
        self._spares = []
        for part, name in (spare_names or {}).items():
            if part in read and name not in read.values():
                spare = f"spare_{part}"
                read[spare], kinds[spare], defaults[spare] = name, kinds[part], defaults[part]
                self._spares.append((part, spare, defaults[part]))
        self.passed, self._kinds = passed, {read[part]: kinds[part] | None for part in read}
        self._is_nested = any("." in name for name in read.values())
        self._finder = FieldFinder([*read.values(), *passed]) if self._is_nested or passed else None
        fields = [(part, kinds[part] | None, defaults[part]) for part in read]
        self._kind = msgspec.defstruct(
            "Event",
            fields + [("passed", Any, None)] * bool(passed),
            namespace={part: defaults[part] for part in kinds.keys() - read.keys()},
            rename=read | {"passed": ""},  # the one name that no part can have
            gc=False,
        )
        self._decode = msgspec.json.Decoder(self._kind, strict=False).decode
        self._has_fields = settings.classifies and "y_pred" not in names
        self._taken = frozenset(self.names.values())

    def schema(self) -> dict[str, Any]:
        """Return the JSON Schema of a line, with each dotted name as one key."""
        properties = {name: msgspec.json.schema(kind) for name, kind in self._kinds.items()}
        return {"type": "object", "properties": {name: {} for name in self.passed} | properties}

    def describe_field(self, part: str) -> str:
        """Name a field of the group or the context, with its option."""
        option = "group" if part in self.group_parts else "context"
        return f"the field {self.names[part]!r}, which --{option} names"

    def describe_gap(self, mentions_label: bool) -> str:
        """Say what a line with no prediction lacks."""
        part = self.prediction_parts[0]
        prediction, id, label = (repr(self.names[name]) for name in (part, "id", "y"))
        if mentions_label:
            return f"a label needs {id} or {prediction} beside it"
        options = f"--{part.replace('_', '-')} and --y"
        return f"neither {prediction} nor {label} has a value; {options} name other fields"

    def read(
        self, lines: Sequence[bytes], on_bad_line: Callable[[int, str], None]
    ) -> tuple[Sequence[int], list[Event]]:
        """Return the indices of the lines that hold an event, and those events."""
        indices, events = self._read_all(lines, on_bad_line)
        for part, spare, absent in self._spares:
            for event in events:
                if getattr(event, part) is absent:
                    setattr(event, part, getattr(event, spare))
        for index, event in zip(indices, events, strict=True) if self._has_fields else ():
            if _FIELD in lines[index]:  # as in a table, these come before `y_pred`
                event.y_pred = fields_of(lines[index], self._taken, event.y_pred)
        if respelt := dict(self._respelt(indices, events, lines)):
            for index, reason in respelt.items():
                on_bad_line(index, reason)
            kept = [place for place, index in enumerate(indices) if index not in respelt]
            return [indices[place] for place in kept], [events[place] for place in kept]
        return indices, events

    def _respelt(
        self, indices: Sequence[int], events: list[Event], lines: Sequence[bytes]
    ) -> Iterator[tuple[int, str]]:
        """Find predictions that have a named field under another spelling, and would lose it."""
        for part in self.named_parts:
            if ABSENT not in map(operator.attrgetter(part), events):
                continue
            name = self.names[part]
            for index, event in zip(indices, events, strict=True):
                if (
                    getattr(event, part) is ABSENT
                    and getattr(event, self.prediction_parts[0]) is not None
                    and (other := lookalike(name, paths_in(lines[index], name.count("."))))
                    and other not in self._taken
                ):
                    yield index, f"it has {other!r} in place of {self.describe_field(part)}"

    def _read_all(
        self, lines: Sequence[bytes], on_bad_line: Callable[[int, str], None]
    ) -> tuple[Sequence[int], list[Event]]:
        try:
            if max(map(len, lines), default=0) > 2 * MAX_NESTING:  # enough to pass a limit
                for line in lines:
                    _check_limits(line)
            return range(len(lines)), list(
                map(self._read_one if self._finder else self._decode, lines)
            )
        except ValueError, msgspec.DecodeError:
            pass
        indices, events = [], []
        for index, line in enumerate(lines):
            try:
                _check_limits(line)
                if line.strip():
                    events.append(self._read_one(line))
                    indices.append(index)
            except (ValueError, msgspec.DecodeError) as error:
                on_bad_line(index, _in_plain_words(str(error)))
        return indices, events

    def _read_one(self, line: bytes) -> Event:
        if self._finder is None:
            return self._read_flat(line)
        found = self._finder.find(line)
        event = self._read_flat(msgspec.json.encode(found) if self._is_nested else line)
        if self.passed:
            event.passed = [copy_of(found.get(name)) for name in self.passed]
        return event

    def _read_flat(self, line: bytes) -> Event:
        try:
            return self._decode(line)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            return msgspec.convert(read_loosely(line), self._kind, strict=False)


def _in_plain_words(error: str) -> str:
    if error == "Expected `object`, got `array`":
        return "an array, where one object is needed; jq -c '.[]' puts each on a line of its own"
    return _NOT_A_NUMBER.sub(r"the text in '\2' is not a number", error)


def _check_limits(line: bytes) -> None:
    if len(line) > MAX_LINE_BYTES:
        raise ValueError(f"longer than the limit of {MAX_LINE_BYTES:,} bytes")
    is_flat = b"[" not in line and line.rfind(b"{") <= 0  # far faster than counting
    if not is_flat and line.count(b"[") + line.count(b"{") > MAX_NESTING:
        brackets = _BRACKETS.finditer(_STRINGS.sub(b"", line))
        depths = itertools.accumulate(1 if found[0] in b"[{" else -1 for found in brackets)
        if any(depth > MAX_NESTING for depth in depths):
            raise ValueError(f"nested deeper than the limit of {MAX_NESTING} levels")
