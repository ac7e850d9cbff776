"""What has happened, as the page lists it: alerts, episodes, the worst stretches and alarms."""

import functools
from collections.abc import Hashable, Iterator
from typing import Any

from ..display import readable
from ..engine import Past
from ..results.spelling import Moment
from ..text import clock

LONGEST_SENTENCE = 1000

Place = tuple[str, Hashable]
"""The kind of a table, and one of its members."""


def happenings(past: Past) -> Iterator[dict[str, Any]]:
    """Yield the worst stretches, then alerts and then episodes, each newest first."""
    status = past.status
    for stretch in status.stretches:
        yield _event(past, "stretch", stretch, f"Coverage was {stretch}.", [])
    for alert in reversed(status.alerts):
        places: list[Place] = [("slice", alert.slice)] if alert.slice else []
        places += dict.fromkeys(("group", past.member_of(group)) for group in alert.groups)
        yield _event(past, "alert", alert, _sentence(alert), places)
    for episode in reversed(status.episodes):
        places = [] if episode.label is None else [("class", episode.label)]
        places.append(("group", past.member_of(episode.group)))
        yield _event(past, "episode", episode, _sentence(episode), places)


def alarms(past: Past) -> Iterator[dict[str, Any]]:
    """Yield them newest first. Without times they have no place on the axis."""
    for alarm in reversed(past.status.alarms):
        at = None if alarm.time is None else _position(past, alarm.time)
        places = [("group", past.member_of(alarm.group))]
        yield {"text": _sentence(alarm), "start": at, "end": at, "places": places}


def _event(past: Past, kind: str, record: Any, text: str, places: list[Place]) -> dict[str, Any]:
    return {
        "kind": kind,
        "text": text,
        "start": _position(past, record.start),
        "end": None if record.end is None else _position(past, record.end),
        "open": record.end is None,
        "places": places,
    }


def _position(past: Past, moment: Moment) -> float | None:
    """Return seconds, or a count of labels; or None if the axis is in the other of the two."""
    if isinstance(moment, int):
        return None if past.is_timed else moment
    return moment if isinstance(moment, float) else clock.ticks(moment) / 1e6


@functools.lru_cache(maxsize=4096)
def _sentence(record: Hashable) -> str:
    return readable(record, LONGEST_SENTENCE)
