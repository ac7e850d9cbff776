"""One lane as single events see it: its scores near the threshold, in a SortedList a tail."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sortedcontainers import SortedList

from ..calibrator import Calibrator
from ..jit import compiled
from ..kernel import single
from ..kernel.layout import STATES
from ..kernel.mail import ADD, NOTICES, PICK, REFILL, REMOVE, STATE, VALUE
from ..kernel.store import Store, contents
from ..windows import Expanding


class Channel:
    """What all the lanes of an engine share: the ways into compiled code, and its mail."""

    def __init__(
        self,
        store: Store,
        steers: bool,
        on_notices: Callable[[], None],
        on_fault: Callable[[], None],
    ) -> None:
        self.store, self.address = store, store.address
        self.on_notices, self.on_fault = on_notices, on_fault
        self.mail: Any = store.view("mail")
        self.memo = store.view("memo")[: store.core["memo_size"]].cast("B")
        self.timed, self.places = bool(store.core["span"] < math.inf), bool(store.core["places"])
        self.folded = bool(store.core["folded"])
        self.ties = store.view("ties")
        self.steady = not (steers or self.timed)
        """Whether a lane's limits change only when it gets mail."""
        self.learn, self.prepare = compiled(single.learn), compiled(single.prepare)
        self.limits = compiled(single.limits)


class Lane:
    """The compiled steps decide which scores matter, and this keeps them in order."""

    __slots__ = (
        "_frozen",
        "_mirrors",
        "bands",
        "channel",
        "high",
        "low",
        "number",
        "state",
        "values",
    )

    def __init__(self, channel: Channel, number: int) -> None:
        self.channel, self.number = channel, number
        self.bands: list[Any] = [(), ()]
        self.values = [math.inf, -math.inf]
        self._mirrors: dict[int, tuple[Calibrator, int]] | None = None
        self._frozen: tuple[tuple[int, int], np.ndarray] | None = None
        self.low, self.high, self.state = -math.inf, math.inf, ""
        self.read_mail(channel.prepare(channel.address, number, True))

    def refresh(self) -> None:
        """Drop the scores that a timed window has outlived."""
        channel = self.channel
        if count := channel.prepare(channel.address, self.number, False):
            self.read_mail(count)

    def limits(self, zero: float) -> tuple[float, float, bytes]:
        """Return the lowest and highest residual to accept, and the method's memo."""
        channel = self.channel
        if channel.timed:
            self.refresh()
        upper_tail, lower_tail = self.values
        low, high = channel.limits(channel.address, self.number, upper_tail, lower_tail, zero)
        return low, high, channel.memo.tobytes()

    def learn(self, residual: float, y: float, lower: float, upper: float, memo: bytes) -> None:
        """Learn a label against the interval and memo that were issued. O(log m), amortised."""
        channel = self.channel
        place = 0
        if not channel.steady:
            channel.memo[:] = memo
            if channel.places:
                place = self._place(residual)
        try:
            if count := channel.learn(
                channel.address, self.number, residual, y, lower, upper, place
            ):
                self.read_mail(count)
        except BaseException:  # Ctrl-C between the two would leave a SortedList out of step
            channel.on_fault()
            raise

    def _place(self, residual: float) -> int:
        if self.channel.timed:
            self.refresh()
        score = abs(residual) if self.channel.folded else residual
        place = self.bands[0].bisect_left(score)
        self.channel.ties[0] = self.bands[0].bisect_right(score) - place
        return place

    def read_mail(self, count: int) -> None:
        channel, values = self.channel, self.values
        mail = channel.mail
        moved = notices = False
        for index in range(0, 2 * count, 2):
            code, number = int(mail[index]), mail[index + 1]
            side = code & 1
            code -= side
            if code == PICK:
                values[side], moved = self.bands[side][int(number)], True
            elif code == ADD:
                self.bands[side].add(number)
            elif code == REMOVE:
                self.bands[side].remove(number)
            elif code == VALUE:
                values[side], moved = number, True
            elif code == REFILL:
                scratch = channel.store.core["second_scratch" if side else "scratch"]
                self.bands[side] = SortedList(contents(scratch)[: int(number)].tolist())
            elif code == STATE:
                self.state = STATES[int(number)]
            else:
                notices = code == NOTICES
        if moved and channel.steady:
            self.low, self.high = channel.limits(
                channel.address, self.number, values[0], values[1], 0.0
            )
        if notices:
            channel.on_notices()

    def window(self, newest: int | None = None) -> np.ndarray:
        """Return a copy of the window's values, or of the newest few, in order of arrival."""
        ring = self.channel.store.lanes["ring"][self.number]
        head, count = int(ring["head"]), int(ring["count"])
        start = 0 if newest is None else max(0, count - newest)
        return contents(ring["values"]).take(np.arange(head + start, head + count), mode="wrap")

    def calibrator(self, sign: int) -> Calibrator:
        """Return the whole window in order: its values times `sign`, or their sizes for 0.

        Writes are deferred until now, so that a lane that is only asked for its own threshold
        never pays for them. O(log m) for each label since the last call.
        """
        self.refresh()
        if self._mirrors is None:
            self._mirrors = {}
        mirror, end = self._mirrors.pop(sign, (Calibrator(Expanding()), 0))
        ring = self.channel.store.lanes["ring"][self.number]
        new_end, count = int(ring["end"]), int(ring["count"])
        if new_end != end or count != len(mirror):
            added = self.window(new_end - end)
            mirror.drop_oldest(len(mirror) + len(added) - count)
            mirror.extend(sign * added if sign else np.abs(added))
        self._mirrors[sign] = mirror, new_end
        return mirror

    def sorted_window(self) -> np.ndarray:
        """Return the window's values in order, as an array that later labels leave alone."""
        self.refresh()
        ring = self.channel.store.lanes["ring"][self.number]
        extent = int(ring["end"]), int(ring["count"])
        if self._frozen is None or self._frozen[0] != extent:
            self._frozen = extent, np.sort(self.window())
        return self._frozen[1]

    def frame(self, zero: float) -> tuple[float, float, float]:
        """Return the residual that a window value of 0 stands for, and the units either side."""
        return compiled(single.frame)(self.channel.address, self.number, zero)
