"""The engine behind ``--state``, and the names of columns that it remembers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy from filelock import FileLock, Timeout

from ..engine import Engine, view_of
from ..support.atomic import remove_leftovers
from ..support.journals import segments_of
lazy from ..service.recovery import recover

_NOTE, _CONTEXT, _UNIT = "group_columns", "context_columns", "time_unit"
_NAMES, _OTHER = "column_names", {"run": "stream", "stream": "run"}


@contextmanager
def open_engine(state: Path | None, options: Mapping[str, Any]) -> Iterator[Engine]:
    """The engine saved in ``state``, or a new one. No other process can open it meanwhile.

    Any journal that a killed ``serve`` left is first replayed and saved into it.
    Options that contradict the saved ones are refused. Saving is left to the caller.
    """
    if state is None:
        yield Engine(**options)
        return
    if not state.resolve().parent.is_dir():
        raise ValueError(f"there is no folder {state.parent} to keep the state in")
    # The state file itself is replaced at each save, so a lock on it would not last.
    lock = FileLock(f"{state.resolve()}.lock", blocking=False)
    try:
        held = lock.acquire()
    except Timeout:
        raise ValueError(f"{state} is in use by another process") from None
    with held:
        remove_leftovers(state)
        if segments_of(state):
            recover(state, alert_callback=options.get("alert_callback"))
        yield Engine.load(state, **options) if state.exists() else Engine(**options)


def with_saved_columns(
    engine: Engine, names: Mapping[str, Any], default_group: Sequence[str] | None = None
) -> dict[str, Any]:
    """``names`` with the columns that the state remembers.

    A new --context or --time-unit replaces the old.
    """
    names = _with_saved_group(engine, names, default_group)
    if unit := names.get(_UNIT, engine.notes.get(_UNIT)):
        names[_UNIT] = engine.notes[_UNIT] = unit
    if "context" in names:
        engine.notes[_CONTEXT] = list(names["context"])
    return names | ({"context": tuple(engine.notes[_CONTEXT])} if _CONTEXT in engine.notes else {})


def saved_names(engine: Engine, command: str) -> dict[str, str]:
    """The name that ``run`` or ``stream`` was last given for each part, such as ``label_time``.

    Each has its own, since a log and a stream often name the same thing differently. ``serve``
    counts as ``stream``.
    """
    older = engine.notes.get(command, {}).get("names", {})  # where version 0.1 kept them
    return _of_single_columns(engine.notes.get(_NAMES, {}).get(command, older))


def names_to_borrow(engine: Engine, command: str) -> dict[str, str]:
    """The names that only the other command was given. They serve where an input has them."""
    own, other = (saved_names(engine, each) for each in (command, _OTHER[command]))
    return {part: name for part, name in other.items() if name and part not in own}


def remember_names(engine: Engine, command: str, names: Mapping[str, Any]) -> None:
    """Put the names in the engine's notes, over those that it has."""
    own = saved_names(engine, command) | _of_single_columns(names)
    engine.notes[_NAMES] = engine.notes.get(_NAMES, {}) | {command: own}


def _of_single_columns(names: Mapping[str, Any]) -> dict[str, str]:
    return {part: name for part, name in names.items() if part not in ("group", "context", _UNIT)}


def columns_on_trial(
    engine: Engine, names: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a stream's names with the saved ones, and the notes to save once lines fit them."""
    before, engine.notes = engine.notes, dict(engine.notes)
    try:
        remember_names(engine, "stream", names)
        names = with_saved_columns(engine, names) | saved_names(engine, "stream")
        ours = engine.notes.keys() & {_NOTE, _CONTEXT, _UNIT, _NAMES}
        return names, {key: engine.notes[key] for key in sorted(ours)}
    finally:
        engine.notes = before


def _with_saved_group(
    engine: Engine, names: Mapping[str, Any], default: Sequence[str] | None
) -> dict[str, Any]:
    """``names`` with the state's group columns, which they may not contradict.

    A new state takes the columns given, or else ``default``. None stands for the field named
    ``group`` wherever there is one, and then the result has no ``group``.
    """
    given = names.get("group")
    if _NOTE in engine.notes and given is not None and not view_of(engine).n_groups:
        engine.notes[_NOTE] = list(given)  # Nothing has been learnt under the saved ones.
    if _NOTE not in engine.notes:
        first = _in_older_notes(engine.notes, otherwise=default if given is None else given)
        engine.notes[_NOTE] = None if first is None else list(first)
    saved = engine.notes[_NOTE]
    if given is None:
        return dict(names) if saved is None else {**names, "group": tuple(saved)}
    expected = ["group"] if saved is None else saved
    if list(map(str.casefold, given)) != list(map(str.casefold, expected)):
        options = " ".join(f"--group {name!r}" for name in saved or ()) or "no --group"
        remark = ", and reads the field 'group'" if saved is None else ""
        raise ValueError(
            f"the state was saved with {options}{remark}; keep that, or start a new state"
        )
    if saved is not None:
        engine.notes[_NOTE] = list(given)  # Letter case matters to a field in JSON.
    return dict(names)


def _in_older_notes(
    notes: Mapping[str, Any], otherwise: Sequence[str] | None
) -> Sequence[str] | None:
    """In the states of version 0.1, ``run`` and ``stream`` each noted one column of their own."""
    of_run = notes.get("run", {}).get("group")
    of_stream = notes.get("stream", {}).get("names", {}).get("group")
    if name := of_stream or of_run:
        return [name]
    if "stream" in notes and of_stream is None:
        return None
    return [] if "" in (of_run, of_stream) else otherwise
