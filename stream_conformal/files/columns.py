"""Which column of a file plays which part in a log."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from .problems import FileError, quote

PROBABILITIES = "p_<label>"
"""Stands for all of a classifier's columns among the predictions that a log must have."""

TIMES = ("time", "label_time", "target_time")
_NAMES_LISTED = 30
_PROBABILITY = re.compile(r"\s*p[_ ]\s*(\S.*?)\s*", re.IGNORECASE)


def is_group(part: str) -> bool:
    """The group columns play the parts ``group``, ``group 2``..."""
    return part.partition(" ")[0] == "group"


def context_name(part: str) -> str:
    """The context column ``origin`` plays the part ``context origin``. Other parts have no name."""
    kind, _, name = part.partition(" ")
    return name if kind == "context" else ""


def is_key(part: str) -> bool:
    return part == "id" or is_group(part)


def option_for(part: str) -> str:
    if context_name(part):
        return "--context"
    return "--group" if is_group(part) else "--" + part.replace("_", "-")


@lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    """A name without the case, spaces and punctuation that people vary."""
    return re.sub(r"[\W_]", "", name).casefold() or name


@dataclass(frozen=True)
class Layout:
    """The columns to look for in a file."""

    predictions: Sequence[str] = ("y_pred",)
    """The parts that the score reads."""
    names: Mapping[str, str] = field(default_factory=dict)
    """The user's name for a part, or "" for a part that the log does not have."""
    groups: Sequence[str] | None = ()
    """The group columns. None stands for the column named ``group``, if there is one."""
    context: Sequence[str] = ()
    may_be_half: bool = False
    """Whether predictions may come without labels, and labels without predictions."""
    classes: Sequence[str] = ()
    """The classes of a log that has only labels."""
    named_classes: Sequence[str] = ()
    """Those that the user has named."""
    remembered: Mapping[str, str] = field(default_factory=dict)
    """The names given for earlier logs. Each serves if this log has such a column."""

    @property
    def is_classifier(self) -> bool:
        return PROBABILITIES in self.predictions

    def prediction_parts(self, found: Iterable[str]) -> list[str]:
        """The parts that make up a prediction, given those found in a file."""
        if not self.is_classifier:
            return list(self.predictions)
        own = [part for part in found if part.startswith("p_") or part == "y_pred"]
        return own or [f"p_{name}" for name in self.classes] or ["y_pred"]

    @cached_property
    def _named(self) -> dict[str, str]:
        """Each part that the user has named."""
        groups = enumerate(self.groups or (), start=1)
        return {**self.names, **{f"group {n}" if n > 1 else "group": name for n, name in groups}}

    def _wanted(self) -> dict[str, str]:
        groups = ["group"] if self.groups is None else filter(is_group, self._named)
        parts = [
            *(["y_pred"] if self.is_classifier else self.predictions),
            "y",
            "id",
            *TIMES,
            *groups,
        ]
        wanted = {part: self._named.get(part, part) for part in parts}
        return {part: name for part, name in wanted.items() if name}

    def recognise(self, cells: Sequence[str]) -> int:
        """How many of these cells name a column of the log."""
        wanted = set(
            map(_plain, filter(None, [*self._wanted().values(), *self.remembered.values()]))
        )
        return len(wanted.intersection(map(_plain, cells))) + len(self._classes(cells))

    def _classes(self, columns: Sequence[str]) -> list[tuple[str, str]]:
        matches = map(_PROBABILITY.fullmatch, columns if self.is_classifier else ())
        return [(f"p_{match[1]}", match[0]) for match in matches if match]

    def rivals(self, found: Mapping[str, str], columns: Sequence[str]) -> tuple[str, str] | None:
        """A lone column of probabilities, and the ``y_pred`` that was passed over for it."""
        classes = [column for part, column in found.items() if part.startswith("p_")]
        name = _plain(self._wanted().get("y_pred", ""))
        others = [each for each in columns if _plain(each) == name and each not in found.values()]
        return (classes[0], others[0]) if len(classes) == 1 and others else None

    def match(self, columns: Sequence[str]) -> dict[str, str]:
        """The file's column for each part that it has. A class's part is ``p_`` and its label."""
        free = {*map(_plain, columns)} - {*map(_plain, self.names.values())}
        fitting = {
            part: name for part, name in self.remembered.items() if not name or _plain(name) in free
        }
        found = replace(self, names={**fitting, **self.names})._match(columns)
        has_cases = "y" in found and found.keys() & set(self.prediction_parts(found))
        for part in TIMES[1:] if has_cases else ():
            # Without it, each label would be learnt before it could have been known.
            if part not in found and part not in self.names and self.remembered.get(part):
                raise FileError(
                    f"there is no column {quote(self.remembered[part])}, which was the {part} of "
                    f"this state. Name another with {option_for(part)} COLUMN, or pass "
                    f"{option_for(part)} '' if labels are now known at once"
                )
        return found

    def _match(self, columns: Sequence[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        context = {f"context {name}": name for name in self.context}
        for part, name in (self._wanted() | context).items():
            alike = [column for column in columns if _plain(column) == _plain(name)]
            if name in alike or len(alike) == 1:
                found[part] = name if name in alike else alike[0]
            elif alike:
                raise FileError(
                    f"{quote(alike[0])} and {quote(alike[1])} could both be the column {name}: "
                    f"choose with {option_for(part)}"
                )
            elif part in self._named:
                raise self._missing(part, columns)
        # With --y time, the column named time is the label and not also the time.
        # An id or a group may still share its column with a time or a number.
        claimed = {(found[part], is_key(part)) for part in self._named if part in found}
        found = {
            part: column
            for part, column in found.items()
            if part in self._named or (column, is_key(part)) not in claimed
        }
        classes = self._classes([column for column in columns if column not in found.values()])
        if self.names.get("y_pred") or [part for part, _ in classes] == ["p_value"]:
            classes = []
        elif classes:
            found.pop("y_pred", None)  # beside them, it is the label that was predicted
        for part, column in classes:
            if found.setdefault(part, column) != column:
                raise FileError(f"{quote(found[part])} and {quote(column)} are the same class")
        has_classes = self.is_classifier and bool(classes or "y_pred" in found)
        self._check_complete(found, columns, has_classes)
        predicts = has_classes or found.keys() & set(self.predictions)
        for part in context if predicts else ():
            if part not in found:
                raise self._missing(part, columns)
        return found

    def _check_complete(
        self, found: dict[str, str], columns: Sequence[str], has_classes: bool
    ) -> None:
        present = {*found, *([PROBABILITIES] if has_classes else [])}
        absent = [part for part in (*self.predictions, "y") if part not in present]
        only_labels = absent == list(self.predictions) and "id" in found
        # An unused column may be the missing one under another name, so ask unless there is none.
        is_meant = set(found.values()) == set(columns) or any(
            self.names.get(part) == "" for part in (*absent, "y_pred" if only_labels else "y")
        )
        if absent and not (self.may_be_half and is_meant and (absent == ["y"] or only_labels)):
            raise self._missing(absent[0], columns)
        for part in TIMES[1:]:
            if part in found and "time" not in found and not only_labels:
                raise self._missing("time", columns, f"; {part} means nothing without it")

    def _missing(self, part: str, columns: Sequence[str], remark: str = "") -> FileError:
        listed = ", ".join(map(quote, columns[:_NAMES_LISTED]))
        if len(columns) > _NAMES_LISTED:
            listed += f" and {len(columns) - _NAMES_LISTED:,} more"
        cure = f"Name it with {option_for(part)} COLUMN"
        if part == PROBABILITIES:
            cure = (
                "A classifier's log has a column of probabilities for each class, such as p_cat; "
                "or one column, which --y-pred names, of lists or of the positive class's"
            )
        elif part == "y_pred" and any(map(_PROBABILITY.fullmatch, columns)):
            cure += ", or pass --score lac for a classifier's p_<label> columns"
        elif part in ("y", "y_pred") and self.may_be_half:
            cure += f", or pass {option_for(part)} '' if these come in another file"
        name = quote(self._named.get(part) or context_name(part) or part)
        return FileError(f"there is no column {name} among {listed}{remark}. {cure}")
