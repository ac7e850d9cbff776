"""An engine's episodes of harm, each with its start and end."""

import collections
import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from ..results.shortfalls import Episode
from ..results.spelling import Moment
from ..text import clock
from .groups import join_key, split_key

MOST_KEPT = 1000


def _key(episode: Episode) -> Hashable:
    return join_key(episode.group, episode.label)


class Episodes:
    def __init__(self) -> None:
        self.kept: dict[int, Episode] = {}
        """By a number that counts up."""
        self._open: dict[Hashable, int] = {}

    def record(self, notice: np.void, key: Hashable, style: int) -> None:
        time = clock.spell(notice["time"].item(), style)
        moment = int(notice["index"]) if time is None else time
        if not notice["opens"]:
            self.end([key], moment)
            return
        number = self._open[key] = next(reversed(self.kept), 0) + 1
        self.kept[number] = Episode(*split_key(key), moment, None)
        if (oldest := self.kept.pop(number - MOST_KEPT, None)) and oldest.end is None:
            self._open.pop(_key(oldest), None)

    def end(self, keys: Iterable[Hashable], moment: Moment) -> None:
        for key in keys if self._open else ():
            if number := self._open.pop(key, None):
                self.kept[number] = dataclasses.replace(self.kept[number], end=moment)

    def by_key(self) -> Mapping[Hashable, list[Episode]]:
        """Return those of each group, and of each `ClassKey`."""
        found = collections.defaultdict(list)
        for episode in self.kept.values():
            for key in {episode.group, _key(episode)}:
                found[key].append(episode)
        return found

    def to_plain(self) -> dict[int, tuple[Any, ...]]:
        return {n: (each.group, each.label, each.start, each.end) for n, each in self.kept.items()}

    def restore(self, plain: Mapping[int, tuple[Any, ...]]) -> None:
        self.kept = {number: Episode(*fields) for number, fields in plain.items()}
        self._open = {_key(each): n for n, each in self.kept.items() if each.end is None}
