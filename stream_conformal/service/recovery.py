"""Brings a journal that a killed service left into its state."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from ..engine import Engine
from ..pipeline.responder import Responder
from ..results.spelling import counted
from ..support.journals import segment_of, segments_of
from . import journal, posts
from .receipts import Receipts
from .records import NOTE, Group, Heading

logger = logging.getLogger("stream_conformal")


def recover(state: Path, **callbacks: Any) -> None:
    """Replay the journal, save the state and delete the journal. Hold the state's lock first.

    It may be killed at any point, and run again.
    """
    # As bytes, since `load` would warn of the journal.
    engine = Engine.from_bytes(state.read_bytes(), **callbacks) if state.exists() else None
    try:
        if engine is None:
            raise ValueError("the state itself is missing")
        count = _replay(engine, state)
    except (ValueError, msgspec.DecodeError) as error:
        raise ValueError(
            f"cannot use the journal of {state}: {error}. To go on without its events, "
            f"move {state.resolve().name}.journal-* away"
        ) from error
    engine.save(state)
    journal.remove(state)
    if count:
        logger.warning("Recovered %s from the journal.", counted(count, "event"))


def _replay(engine: Engine, state: Path) -> int:
    note, files = engine.notes.get(NOTE), segments_of(state)
    if note is None:
        raise ValueError("it belongs to another state")
    responder, receipts, last = None, Receipts(engine.notes), max(files)
    for number in sorted({*files, *range(note["first"], last)}):
        if number not in files:
            raise ValueError(f"{segment_of(state, number).name} is missing")
        records = journal.read(files[number], is_last=number == last)
        if (first := next(records, None)) is None:
            continue
        heading = msgspec.msgpack.decode(first, type=Heading)
        if heading.id != note["id"]:
            raise ValueError("it belongs to another state, or to another copy of this one")
        if number >= note["first"]:
            responder = responder or Responder(engine, **heading.reading)
            _answer(responder, receipts, records)
        records.close()
    receipts.put_in_notes()
    note["first"] = max(note["first"], last + 1)
    return responder.n_events if responder else 0


def _answer(responder: Responder, receipts: Receipts, records: Iterator[bytes]) -> None:
    for group in map(msgspec.msgpack.Decoder(Group).decode, records):
        lines = [post.lines() for post in group.posts]
        answers = responder.answer(posts.batch_of(lines, group.arrival))
        if any(post.key for post in group.posts):
            receipts.keep(group.posts, posts.replies(group.posts, lines, answers))
