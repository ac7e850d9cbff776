"""The engine: intervals or label sets for any model's predictions."""

import os
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Literal

from ..formulas.label_scores import LabelScore
from ..formulas.scores import Score
from ..formulas.windows import Window
from ..results.status import Status
from ..support import checks
from ..text import clock
from . import state, summary
from .alarms import Callback
from .idle import expire_groups
from .keys import ClassKey, group_key
from .methods import Method
from .router import Router
from .settings import Settings
from .trace import Trace

if TYPE_CHECKING:
    import pyarrow as pa


class _All:
    def __repr__(self) -> str:
        return "ALL"


ALL: Hashable = _All()


class Engine(Router):
    """Puts a conformal interval or label set around predictions, and learns from their labels.

    If a group's window and its next case are exchangeable, which takes a frozen model and label
    delays unrelated to the errors, that case is covered with probability at least 1 - `alpha`.
    One thread may feed an engine while others read its status. docs/reference.md has the options.

    >>> engine = Engine(alpha=0.2)
    >>> for y in (0.05, 0.12, 0.19, 0.27, 0.31, 0.45, 0.53, 0.62, 0.74, 0.88):
    ...     _ = engine.step(0.0, y)
    >>> engine.predict(5.0, id="a17")
    Interval(lower=4.26, upper=5.74)
    >>> engine.observe("a17", 5.5)
    True
    """

    def __init__(
        self,
        *,
        alpha: float = 0.1,
        window: int | Window = 1000,
        score: str | Score | LabelScore = "absolute",
        method: str | Method = "split",
        monitor: bool | Literal["signed"] = True,
        arl: float = 1_000_000,
        tolerance: float | None = None,
        on_alarm: str = "flag",
        seed: int = 0,
        max_pending: int = 100_000,
        max_age: clock.Span | None = None,
        max_groups: int = 1_000_000,
        class_conditional: bool = False,
        allow_empty: bool = True,
        alarm_callback: Callback | None = None,
        harm_callback: Callback | None = None,
    ) -> None:
        given = locals()
        super().__init__(Settings(**{name: given[name] for name in Settings.__dataclass_fields__}))
        for name in ("alarm_callback", "harm_callback"):
            if given[name] is not None and not callable(given[name]):
                raise ValueError(f"{name} must be callable, got {given[name]!r}")
            setattr(self.roster.alarms, name, given[name])
        self.notes: dict[str, Any] = {}
        """Plain values of your own, such as a position in the input, saved with the engine."""

    def process(
        self,
        table: Any,
        *,
        group: str | list[str] | None = None,
        strict: bool = False,
        on_bad_row: Callable[[int, str], object] | None = None,
        **columns: str | None,
    ) -> "pa.Table":
        """Answer and learn a whole log, and return its rows with the answers beside them.

        `table` is anything with the Arrow stream interface. `columns` rename what is read, as in
        `y_pred="forecast"`; `time=None` ignores a column. A bad row gets null answers and goes to
        `on_bad_row(position, reason)`, or to the log; with `strict` it raises and nothing changes.

        >>> import pyarrow as pa
        >>> table = pa.table({"y_pred": [0.0, 0.0, 0.0], "y": [2.0, 1.0, 3.0]})
        >>> Engine(alpha=0.5).process(table)["covered"].to_pylist()
        [True, True, False]
        """
        from .tables import process

        return process(self, table, {"group": group, **columns}, strict, on_bad_row)

    def status(self, group: Hashable = ALL, *, label: Hashable = None) -> Status:
        """Sum up the whole engine, one group, or one class that has its own window."""
        if label is not None:
            if not self.settings.class_conditional:
                raise ValueError("status by label needs class_conditional=True")
            key = ClassKey(None if group is ALL else group_key(group), label)
            return summary.of_keys(self.roster, [key])[0]
        if group is ALL:
            return summary.of_engine(self.roster)
        return summary.of_keys(self.roster, [group_key(group)])[0]

    def statuses(self) -> list[Status]:
        """Return the status of every group, worst first."""
        return sorted(summary.of_keys(self.roster, list(self.roster.groups)), key=summary.severity)

    def recalibrate(self, group: Hashable = ALL) -> None:
        """Empty the window, restart the tests and clear `broken`, for every group or for one."""
        roster = self.roster
        roster.recalibrate(list(roster.keys) if group is ALL else roster.family(group_key(group)))

    def expire_groups(self, idle: clock.Span) -> int:
        """Drop the groups with nothing pending and no label for `idle` of event time.

        Returns how many went. Their figures stay in the engine's totals. O(groups).
        """
        return expire_groups(self.roster, clock.span_ticks(idle, "idle"))

    def trace(self, capacity: int = 65_536) -> Trace:
        """Start noting each label beside its interval, for a display to read."""
        return Trace(self.roster, checks.whole(capacity, "capacity", most=10**8))

    def to_bytes(self) -> bytes:
        """Return a checkpoint: everything but callbacks and the code of a custom score."""
        from .. import checkpoint

        return checkpoint.to_bytes(self.settings, self.notes, state.capture(self.roster))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a checkpoint atomically. It replaces only a sound checkpoint, or nothing."""
        from .. import checkpoint

        checkpoint.save(path, self.settings, self.notes, state.capture(self.roster))

    @classmethod
    def from_bytes(cls, data: bytes, **options: Any) -> "Engine":
        """Restore `to_bytes`. `options` supply callbacks or a custom score; others must agree."""
        return cls._restore(data, "the checkpoint", options)

    @classmethod
    def load(cls, path: str | os.PathLike[str], **options: Any) -> "Engine":
        """Restore `save`, with `options` as for `from_bytes`."""
        from .. import checkpoint

        return cls._restore(checkpoint.read(path), os.fspath(path), options)

    @classmethod
    def _restore(cls, data: Any, name: str, options: dict[str, Any]) -> "Engine":
        from .. import checkpoint

        callbacks = {key: options.pop(key, None) for key in ("alarm_callback", "harm_callback")}
        with checkpoint.refusing(name):
            settings, notes, saved = checkpoint.from_bytes(data, options)
        engine = cls(**settings.options(), **callbacks)
        with checkpoint.refusing(name):
            state.restore(engine.roster, saved)
        engine.notes = notes
        return engine

    def __getstate__(self) -> dict[str, Any]:
        alarms = self.roster.alarms
        callbacks = {"alarm_callback": alarms.alarm_callback, "harm_callback": alarms.harm_callback}
        options = self.settings.options() | callbacks
        return {"options": options, "notes": self.notes, "state": state.capture(self.roster)}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        Engine.__init__(self, **saved["options"])
        self.notes = saved["notes"]
        state.restore(self.roster, saved["state"])

    def __repr__(self) -> str:
        defaults = Settings().options()
        options = self.settings.options().items()
        changed = (f"{name}={value!r}" for name, value in options if value != defaults[name])
        return f"Engine({', '.join(changed)})"

    def _repr_html_(self) -> str:
        return self.status()._repr_html_()
