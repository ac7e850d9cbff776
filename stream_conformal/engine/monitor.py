"""The exchangeability test on its own."""

from collections.abc import Iterable
from typing import Any

from ..checkpoint import snapshot
from ..jit import compiled
from ..kernel.store import Store
from ..kernel.watch import alone
from ..kernel.watch.bag import WARM_UP
from ..results.records import Alarm
from ..support import checks
from .configure import start_watching
from .groups import salts
from .notices import read_notice
from .settings import check_arl


class Monitor:
    """Raises an alarm when a stream of scores stops being exchangeable.

    On any exchangeable stream, ties included, t scores raise at most t / `arl` alarms on average.
    It sees only ranks, so units do not matter. Pass `signed=True` to feed it signed residuals.

    >>> import numpy as np
    >>> errors = np.random.default_rng(1).normal(size=3000)
    >>> errors[2000:] *= 2
    >>> [alarm] = Monitor().extend(abs(errors))
    >>> alarm.kind, 1990 < alarm.change_index < 2010
    ('grew', True)
    """

    def __init__(self, *, arl: float = 1_000_000, seed: int = 0, signed: bool = False) -> None:
        self.arl, self.signed = check_arl(arl), bool(signed)
        self.seed = checks.whole(seed, "seed", least=0)
        self._store = Store()
        start_watching(self._store, self.arl, self.signed)
        self._lane = int(self._store.add(salts(self.seed, [None]))[0])

    def update(self, score: float) -> Alarm | None:
        """Take one score, and return an alarm if it raises one. O(1), amortised."""
        if type(score) is not float or score != score:
            score = checks.number(score, "score")
        if compiled(alone.watch_one)(self._store.address, self._lane, score):
            return self._alarms()[0]
        return None

    def extend(self, scores: Iterable[float]) -> list[Alarm]:
        """Take many scores, or none if one is bad, and return the alarms that `update` would."""
        checked = checks.numbers_of(scores, "score")
        compiled(alone.watch_many)(self._store.address, self._lane, checked)
        return self._alarms()

    def _alarms(self) -> list[Alarm]:
        notices, self._store.core["notice_count"] = self._store.notices(), 0
        # An incident ends when its window has refilled. There is none here, so each alarm is new.
        return [read_notice(notice, incident=0, opens_incident=True) for notice in notices]

    @property
    def evidence(self) -> float:
        """The evidence of a change. It gains 1 a score by chance, and an alarm fires at `arl`."""
        return float(self._store.lanes["watch"]["evidence"][self._lane])

    @property
    def needed(self) -> int:
        """The scores still to come before the test starts, or starts again after an alarm."""
        watch = self._store.lanes["watch"][self._lane]
        return 0 if watch["kept"] else WARM_UP - int(watch["fresh"])

    def __getstate__(self) -> dict[str, Any]:
        options = {"arl": self.arl, "seed": self.seed, "signed": self.signed}
        return {"options": options, "columns": snapshot.capture(self._store, {})}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Monitor.__init__(self, **state["options"])
        snapshot.restore(self._store, {}, state["columns"])
