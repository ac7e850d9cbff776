"""The engine: intervals or label sets for any model's predictions."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, Self, overload

import numpy as np
lazy import pyarrow as pa

from ..checkpoint.schema import VERSION
from ..formulas.distribution import Distribution
from ..formulas.label_scores import LabelScore
from ..formulas.scores import Score
from ..formulas.windows import Window
from ..kernel.intake.event import LABELS, PREDICTS
from ..results.records import Interval, LabelSet
from ..results.status import Status
from ..support import checks, journals
from ..text import clock, units
from . import history, saving, slices, summary, upkeep
from .context import Row
from .forecasts import ask, forecast
from .groups import group_key, join_key
from .intake import NAN, Intake
from .methods import Method
from .notices import AlertCallback, Callback, logger
from .settings import Settings
from .state import REARRANGING, State
from .trace import Trace
lazy from ..checkpoint import disk
lazy from ..checkpoint.format import from_bytes, refusing
lazy from .reconfiguring import reconfigure
lazy from .tables.process import process

type Probabilities = Mapping[Any, float] | Sequence[float] | np.ndarray
Context = Row
Path = str | os.PathLike[str]

CALLBACKS = ("alert_callback", "alarm_callback", "harm_callback")
_STEP = PREDICTS | LABELS


ALL = sentinel("ALL")


def _checked_callbacks(callbacks: dict[str, Any]) -> dict[str, Any]:
    for name, callback in callbacks.items():
        if callback is not None and not callable(callback):
            raise ValueError(f"{name} must be callable, got {callback!r}")
    return callbacks


class Engine:
    """Puts a conformal interval or label set around predictions, and learns from their labels.

    A *label* is the true value. Each group keeps a *window* of its past errors. If those and the
    next case are exchangeable (their order tells nothing), that case is covered with probability at
    least 1 - `alpha`. This requires a frozen model, and label delays unrelated to the errors.
    Any thread may call any method. Bad input raises a `ValueError` and changes nothing.

    Parameters
    ----------
    alpha
        The share of labels that may fall outside: 0.1 gives 90% intervals.
    alphas
        More values of alpha, nested: each answer's `levels`, or columns like `upper_95`.
    side
        `upper` or `lower` to get only that bound, which is missed `alpha` of the time.
    y_min, y_max
        What a label can be. Every answer stays inside, and a label outside is reported.
    window
        Which past errors to use: the last so many, or `Fixed`, `Timed` or `Expanding`.
    score
        How an error is measured: `absolute`, `signed`, `scaled`, `relative` or `cqr` for intervals;
        `lac`, `aps` or `raps` for label sets; or a `Score` or `LabelScore` of your own.
    method
        How the threshold is set: `split`, which is exact, or for streams that drift `adaptive`,
        `aci`, `dtaci`, `pid` or `weighted`.
    monitor
        Whether to test for a change in the errors and for harm to coverage, and to raise alerts.
        `"signed"` also tests for bias.
    arl
        The least mean number of labels between false alarms.
    tolerance
        How far the miss rate may exceed `alpha` before harm is reported. By default alpha / 5.
    on_alarm
        What an alarm does to the window: `flag` (nothing), `trim` or `reset`.
    seed
        Seeds the random draws of the monitor, `aps` and `raps`.
    max_pending
        The most predictions that may wait for a label. Beyond it, a random sample is kept.
    max_age
        How long a prediction waits for its label, as a timedelta or in seconds of event time.
    max_groups
        The most groups. An event for a further one is refused.
    class_conditional
        Whether each class has a window, and so a guarantee, of its own.
    allow_empty
        Whether a label set may be empty. If not, it gets the likeliest label.
    classes
        The class names, in the order of the probabilities, if not 0, 1, 2... A single probability
        is that of the second class.
    class_alphas
        Classes' own levels, such as `{"fraud": 0.01}`. It turns on `class_conditional`.
    max_error
        Gives each set a `decision`, or None, so that at most this share of decisions are wrong.
    probabilities
        Whether each set has calibrated `probabilities`, which are learnt as labels come.
    alert_callback
        Called with each new `Alert`: the one thing to page on.
    alarm_callback, harm_callback
        Called with the `Alarm` that opens an incident, or that signals harm.

    Examples
    --------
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
        alphas: Iterable[float] = (),
        side: Literal["both", "upper", "lower"] = "both",
        y_min: float | None = None,
        y_max: float | None = None,
        window: int | Window = 1000,
        score: str | Score | LabelScore = "absolute",
        method: str | Method = "split",
        monitor: bool | Literal["signed"] = True,
        arl: float = 1_000_000,
        tolerance: float | None = None,
        on_alarm: str = "flag",
        seed: int = 0,
        max_pending: int = 1_000_000,
        max_age: clock.Span | None = None,
        max_groups: int = 1_000_000,
        class_conditional: bool = False,
        allow_empty: bool = True,
        classes: Iterable[Any] = (),
        class_alphas: Mapping[Any, float] | None = None,
        max_error: float | None = None,
        probabilities: bool = False,
        alert_callback: AlertCallback | None = None,
        alarm_callback: Callback | None = None,
        harm_callback: Callback | None = None,
    ) -> None:
        given = locals()
        settings = Settings(**{name: given[name] for name in Settings.__dataclass_fields__})
        self.notes: dict[str, Any] = {}
        """Plain values of your own, such as a position in the input, saved with the engine."""
        self._state = State(settings)
        self._intake = Intake(self._state)
        self._saver = saving.Saver(self._intake)
        self._state.notices.callbacks |= _checked_callbacks({n: given[n] for n in CALLBACKS})

    @property
    def settings(self) -> Settings:
        """The engine's options, checked."""
        return self._state.settings

    @overload
    def predict(
        self,
        y_pred: float | None = None,
        *,
        id: Hashable = None,
        group: Hashable = None,
        time: clock.Time | None = None,
        target_time: clock.Time | None = None,
        context: Context | None = None,
        **inputs: float,
    ) -> Interval: ...

    @overload
    def predict(
        self,
        y_pred: Probabilities,
        *,
        id: Hashable = None,
        group: Hashable = None,
        time: clock.Time | None = None,
        target_time: clock.Time | None = None,
        context: Context | None = None,
    ) -> LabelSet: ...

    def predict(
        self,
        y_pred: Probabilities | float | None = None,
        *,
        id: Hashable = None,
        group: Hashable = None,
        time: clock.Time | None = None,
        target_time: clock.Time | None = None,
        context: Context | None = None,
        **inputs: float,
    ) -> Interval | LabelSet:
        """Return the answer for a prediction. With `id`, keep it until `observe` brings its label.

        Without `id` nothing is kept, though a `time` moves the engine's clock. `inputs` are what
        the score reads beside `y_pred`: `y_scale`, or `y_low` and `y_high`. `context` is what is
        known of the case, by name: `slices` audits it, and it shapes `adaptive` intervals.
        `target_time` is the time that a forecast is for, and gives each number of steps ahead its
        own window. O(1), amortised.

        >>> Engine(score="lac").predict({"cat": 0.8, "dog": 0.2}, id=17, group=("Oslo", 3))
        LabelSet({'cat', 'dog', ...})
        """
        now = NAN if time is None else self._intake.ticks(time)
        if target_time is not None:
            event = PREDICTS, y_pred, None, id, group, now, inputs
            return forecast(
                self._intake, units.ticks_near(target_time, now), *event, context=context
            )
        return self._intake.predict(
            PREDICTS, y_pred, None, id, group, now, inputs, NAN, None, context
        )

    @overload
    def step(
        self,
        y_pred: float | None = None,
        y: float | None = None,
        *,
        id: Hashable = None,
        group: Hashable = None,
        time: clock.Time | None = None,
        target_time: clock.Time | None = None,
        context: Context | None = None,
        **inputs: float,
    ) -> Interval: ...

    @overload
    def step(
        self,
        y_pred: Probabilities,
        y: Hashable = None,
        *,
        id: Hashable = None,
        group: Hashable = None,
        time: clock.Time | None = None,
        target_time: clock.Time | None = None,
        context: Context | None = None,
    ) -> LabelSet: ...

    def step(
        self,
        y_pred: Probabilities | float | None = None,
        y: Any = None,
        *,
        id: Hashable = None,
        group: Hashable = None,
        time: clock.Time | None = None,
        target_time: clock.Time | None = None,
        context: Context | None = None,
        **inputs: float,
    ) -> Interval | LabelSet:
        """Issue the answer for a prediction, then learn its label. O(log m), amortised.

        With `id`, a step that is sent again is learnt once. With `target_time`, the label is
        learnt when the clock reaches that.

        >>> engine = Engine()
        >>> for _ in range(2):
        ...     _ = engine.step(5.0, 5.5, id="a17")
        >>> engine.status().labels, engine.status().duplicates
        (1, 1)
        """
        now = NAN if time is None else self._intake.ticks(time)
        if target_time is not None:
            event = _STEP, y_pred, y, id, group, now, inputs
            return forecast(
                self._intake, units.ticks_near(target_time, now), *event, context=context
            )
        return self._intake.predict(_STEP, y_pred, y, id, group, now, inputs, NAN, None, context)

    def observe(self, id: Hashable, y: Any, *, time: clock.Time | None = None) -> bool | None:
        """Learn the label of the predictions kept under `id`, and return whether all covered it.

        Returns None, and adds to a count in `status`, if the label is missing, repeated, too late,
        or ahead of its prediction. O(log m) for each prediction, amortised.

        >>> engine = Engine()
        >>> for model, y_pred in {"champion": 5.0, "challenger": 5.2}.items():
        ...     _ = engine.predict(y_pred, id="a17", group=model)
        >>> engine.observe("a17", 5.5), engine.status().labels
        (True, 2)
        """
        return self._intake.observe(id, y, NAN if time is None else self._intake.ticks(time))

    def process(
        self,
        table: Any,
        *,
        group: str | Sequence[str] | None = None,
        context: str | Sequence[str] | None = None,
        p_values: bool = False,
        strict: bool = False,
        on_bad_row: Callable[[int, str], object] | None = None,
        **columns: str | None,
    ) -> pa.Table:
        """Answer and learn a whole log, and return its rows with the answers beside them.

        `table` is a dict of arrays, or anything with the Arrow stream interface. `group` and
        `context` each name one column or several; by default, the context is the columns that the
        engine has had as such. `columns` rename what is read, as in `y_pred="forecast"` or
        `target_time="ds"`; `time=None` ignores a column. `p_values` adds each label's `p_value`,
        as it was when the row was answered.

        A bad row gets null answers and goes to `on_bad_row(position, reason)`, or to the log;
        with `strict` it raises and nothing changes. Ctrl-C stops it between two rows, and the
        exception's `rows_done` says which.

        >>> table = {"y_pred": [0.0, 0.0, 0.0], "y": [2.0, 1.0, 3.0]}
        >>> Engine(alpha=0.5).process(table)["covered"].to_pylist()
        [True, True, False]
        """
        return process(
            self._intake, table, group, columns, strict, on_bad_row, False, context, p_values
        )

    def flush(self) -> None:
        """Learn the labels that tables have queued for a later `label_time`, as at a log's end."""
        self._intake.flush()

    @overload
    def predict_levels(
        self,
        y_pred: float | None = None,
        *,
        alphas: Iterable[float],
        group: Hashable = None,
        time: clock.Time | None = None,
        target_time: clock.Time | None = None,
        context: Context | None = None,
        **inputs: float,
    ) -> dict[float, Interval]: ...

    @overload
    def predict_levels(
        self,
        y_pred: Probabilities,
        *,
        alphas: Iterable[float],
        group: Hashable = None,
        time: clock.Time | None = None,
        target_time: clock.Time | None = None,
        context: Context | None = None,
    ) -> dict[float, LabelSet]: ...

    def predict_levels(
        self,
        y_pred: Probabilities | float | None = None,
        *,
        alphas: Iterable[float],
        group: Hashable = None,
        time: clock.Time | None = None,
        target_time: clock.Time | None = None,
        context: Context | None = None,
        **inputs: float,
    ) -> dict[float, Interval] | dict[float, LabelSet]:
        """Return nested answers for several levels from one window. O(log m) each, amortised.

        At `alpha` and `alphas` an interval is the one that `predict` gives. Others nest with those.
        """
        scorer, alphas = self._intake.scorer, list(alphas)
        work = partial(scorer.levels, scorer.check(y_pred, inputs), alphas)
        answers = ask(self._intake, work, group, context, time, target_time)
        return dict(zip(alphas, answers, strict=True))

    def p_value(
        self,
        y_pred: Probabilities | float | None = None,
        y: Any = None,
        *,
        group: Hashable = None,
        time: clock.Time | None = None,
        target_time: clock.Time | None = None,
        context: Context | None = None,
        **inputs: float,
    ) -> float:
        """Return the conformal p-value of a label, without learning it. O(log m), amortised.

        It is above alpha exactly when the interval at that level holds the label.
        """
        scorer = self._intake.scorer
        work = partial(scorer.p_value, scorer.check(y_pred, inputs), y)
        return ask(self._intake, work, group, context, time, target_time)

    def p_values(
        self, y_pred: Probabilities | float, *, group: Hashable = None
    ) -> dict[Hashable, float]:
        """Return the p-value of each label of a classifier. The set is those above alpha."""
        if not self.settings.classifies:
            raise ValueError("p_values is for label sets; for a number, use p_value(y_pred, y)")
        scorer = self._intake.scorer
        return self._state.change(scorer.p_values, scorer.check(y_pred, {}), group_key(group))

    def distribution(
        self,
        y_pred: float,
        *,
        group: Hashable = None,
        time: clock.Time | None = None,
        target_time: clock.Time | None = None,
        context: Context | None = None,
        **inputs: float,
    ) -> Distribution:
        """Return the conformal predictive distribution. O(m log m) if the window has changed."""
        scorer, score = self._intake.scorer, self.settings.score
        if self.settings.classifies:
            raise ValueError("a distribution is for numbers; for labels, use p_values")
        if not score.directed:
            raise ValueError(f"a distribution needs a sign, which {score.name} scores lack")
        work = partial(scorer.distribution, scorer.check(y_pred, inputs))
        return ask(self._intake, work, group, context, time, target_time)

    def status(self, group: Hashable = ALL, *, label: Hashable = None) -> Status:
        """Sum up the whole engine, one group or series, or one class."""
        state = self._state
        if label is not None and not self.settings.classifies:
            raise ValueError("status by label is for classifiers")
        if group is ALL:
            if label is None:
                return state.read(summary.of_engine, state)
            return state.read(summary.of_class, state, label)
        if label is not None and not self.settings.class_conditional:
            raise ValueError("status by group and label needs class_conditional=True")
        return state.read(summary.of_keys, state, [join_key(group_key(group), label)])[0]

    def statuses(self) -> list[Status]:
        """Return the status of every group, the worst now first."""
        state = self._state
        statuses = state.read(lambda: summary.of_keys(state, list(state.groups.numbers)))
        return sorted(statuses, key=summary.severity)

    def history(self, group: Hashable = ALL) -> pa.Table:
        """Return a row for each period in which the engine, or one group or series, had a label.

        Periods are hours of event time for 31 days, and days before that. Without times they are
        runs of labels. O(rows kept).

        >>> engine = Engine()
        >>> for minute in range(90):
        ...     _ = engine.step(5.0, 5.5, time=60 * minute)
        >>> engine.history()["labels"].to_pylist()
        [60, 30]
        """
        key = None if group is ALL else group_key(group)
        return self._state.read(history.table, self._state, key, group is ALL)

    def slices(self) -> pa.Table:
        """Return coverage by context, by size of prediction and by class, worst first. O(slices).

        >>> engine = Engine(alpha=0.5)
        >>> for y, origin in [(1.0, "JFK"), (2.0, "EWR"), (0.5, "JFK"), (3.0, "EWR")]:
        ...     _ = engine.step(0.0, y, context={"origin": origin})
        >>> engine.slices().select(["column", "value", "labels", "covered"]).to_pylist()[0]
        {'column': 'origin', 'value': 'EWR', 'labels': 2, 'covered': 0}
        """
        state = self._state
        found = state.read(slices.read, state.store, state.context, self.settings.loosest_alpha)
        return slices.as_table(found, self.settings.alpha)

    def recalibrate(self, group: Hashable = ALL) -> None:
        """Empty the window, restart the tests and clear `broken`, for every group or for one.

        Call it after retraining. Labels for earlier predictions then count in the figures, but are
        not learnt.
        """
        if group is ALL:
            self._state.change(upkeep.recalibrate_all, self._state)
        else:
            self._state.change(upkeep.recalibrate_group, self._state, group_key(group))

    def reconfigure(self, **options: Any) -> list[str]:
        """Change options. The history, outstanding predictions and meaningful scores stay.

        Returns a sentence for each thing that could not be kept, and logs it. O(state).

        >>> engine = Engine()
        >>> for y in range(20):
        ...     _ = engine.step(0.0, y)
        >>> engine.reconfigure(method="adaptive", y_min=0)
        []
        >>> engine.status().n_scores
        20
        """
        callbacks = _checked_callbacks({n: options.pop(n) for n in CALLBACKS if n in options})
        lost = reconfigure(self._intake, options)
        self._state.notices.callbacks |= callbacks
        for sentence in lost:
            logger.warning("%s", sentence)
        return lost

    def expire_groups(self, idle: clock.Span) -> int:
        """Drop the groups with nothing pending and no label for `idle` of event time.

        Returns how many went. Their figures stay in the engine's totals. O(groups).
        """
        span = clock.span_ticks(idle, "idle")
        return self._state.turn(REARRANGING, upkeep.expire_groups, self._state, span)

    def trace(self, capacity: int = 65_536) -> Trace:
        """Start recording each label beside its interval, for a display to read."""
        return Trace(self._state, checks.whole(capacity, "capacity", most=10**8))

    def to_bytes(self) -> bytes:
        """Return a checkpoint: everything but callbacks and the code of a custom score."""
        return saving.to_bytes(self._intake, self.notes)

    def save(self, path: Path) -> None:
        """Write a checkpoint atomically. It replaces only a sound checkpoint, or nothing.

        Other threads wait only while the state is copied, and not while it is written.
        """
        self._saver.save(self.notes, path)

    @classmethod
    def from_bytes(cls, data: bytes, **options: Any) -> Self:
        """Restore `to_bytes`, with `options` as for `load`."""
        return cls._restore(data, "the checkpoint", options)

    @classmethod
    def load(cls, path: Path, **options: Any) -> Self:
        """Restore `save`. `options` supply callbacks, a custom score or another `max_pending`.

        Any other option must agree with the saved one.
        """
        if journals.segments_of(path):
            logger.warning(
                "%s lacks the latest events, which are in its journal. If `serve` has stopped, "
                "any command that takes this --state brings them in.",
                os.fspath(path),
            )
        return cls._restore(disk.read(path), os.fspath(path), options)

    @classmethod
    def _restore(cls, data: Any, name: str, options: dict[str, Any]) -> Self:
        callbacks = {key: options.pop(key, None) for key in CALLBACKS}
        with refusing(name):
            saved = from_bytes(data)
            settings = saving.settings_of(saved, options)
        engine = cls(**settings.options(), **callbacks)
        with refusing(name):
            engine.notes = saving.restore(engine._intake, saved)
        return engine

    def __getstate__(self) -> dict[str, Any]:
        options = self.settings.options() | self._state.notices.callbacks
        saved = saving.capture(self._intake, self.notes)
        return {"options": options, "saved": saved, "version": VERSION}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        Engine.__init__(self, **pickled["options"])
        self.notes = saving.restore(self._intake, saving.unpickled(pickled))

    def __repr__(self) -> str:
        defaults = Settings().options()
        options = self.settings.options().items()
        changed = (f"{name}={value!r}" for name, value in options if value != defaults[name])
        return f"Engine({', '.join(changed)})"

    def _repr_html_(self) -> str:
        return self.status()._repr_html_()
