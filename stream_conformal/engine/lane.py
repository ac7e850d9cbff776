"""One lane as single events see it: its scores near the threshold, in a SortedList a tail."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sortedcontainers import SortedList

from ..formulas.calibrator import Calibrator
from ..formulas.windows import Expanding
from ..jit import compiled
from ..kernel import single
from ..kernel.layout import STATES
from ..kernel.mail import ADD, LOWER, PICK, REFILL, REMOVE, STATE
from ..kernel.store import Store, contents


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
        self.steers = steers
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
        "lower_tail",
        "number",
        "state",
        "upper_tail",
    )

    def __init__(self, channel: Channel, number: int) -> None:
        self.channel, self.number = channel, number
        self.bands: list[Any] = [(), ()]
        self.lower_tail, self.upper_tail = -math.inf, math.inf
        self._mirrors: dict[int, tuple[Calibrator, int]] | None = None
        self._frozen: tuple[tuple[int, int], np.ndarray] | None = None
        self.low, self.high, self.state = -math.inf, math.inf, ""
        self._read_mail(channel.prepare(channel.address, number, True))

    def refresh(self) -> None:
        """Drop the scores that a timed window has outlived."""
        channel = self.channel
        try:
            while (count := channel.prepare(channel.address, self.number, False)) < 0:
                self._read_mail(~count)
            if count:
                self._read_mail(count)
        except BaseException:
            channel.on_fault()
            raise

    def limits(self, zero: float) -> tuple[float, float, bytes]:
        """Return the lowest and highest residual to accept, and the method's memo."""
        channel = self.channel
        if channel.timed:
            self.refresh()
        if not channel.steers:
            return self.low, self.high, b""
        low, high = channel.limits(
            channel.address, self.number, self.upper_tail, self.lower_tail, zero
        )
        return low, high, channel.memo.tobytes()

    def learn(self, residual: float, y: float, lower: float, upper: float, memo: bytes) -> None:
        """Learn a label against the interval and memo that were issued. O(log m), amortised."""
        channel = self.channel
        place = 0
        if channel.steers:
            channel.memo[:] = memo
            if channel.places:
                place = self._place(residual)
        try:
            if reply := channel.learn(
                channel.address, self.number, residual, y, lower, upper, place
            ):
                self.receive(reply)
        except BaseException:  # Ctrl-C between the two would leave a SortedList out of step
            channel.on_fault()
            raise

    def receive(self, reply: int) -> None:
        """Act on what `single.learn` returned."""
        if reply < 0:
            self.upper_tail = self.bands[0][~reply]
            self._cache_limits()
        else:
            self._read_mail(reply)

    def _place(self, residual: float) -> int:
        if self.channel.timed:
            self.refresh()
        score = abs(residual) if self.channel.folded else residual
        place = self.bands[0].bisect_left(score)
        self.channel.ties[0] = self.bands[0].bisect_right(score) - place
        return place

    def _read_mail(self, count: int) -> None:
        channel = self.channel
        mail, index = channel.mail, 0
        while index < count:
            code, number = mail[2 * index], mail[2 * index + 1]
            index += 1
            if code >= STATE:
                if code == STATE:
                    self.state = STATES[int(number)]
                    continue
                self._cache_limits()
                channel.on_notices()  # always the last mail, so callbacks see the lane whole
                return
            side = 0
            if code >= LOWER:
                side, code = 1, code - LOWER
            if code == ADD:
                self.bands[side].add(number)
            elif code == REMOVE:
                self.bands[side].remove(number)
            elif code == REFILL:
                scratch = channel.store.core["second_scratch" if side else "scratch"]
                self.bands[side] = SortedList(contents(scratch)[: int(number)].tolist())
            else:
                value = self.bands[side][int(number)] if code == PICK else number
                if side:
                    self.lower_tail = value
                else:
                    self.upper_tail = value
        self._cache_limits()

    def _cache_limits(self) -> None:
        channel = self.channel
        if not channel.steers:
            limits, address = channel.limits, channel.address
            self.low, self.high = limits(
                address, self.number, self.upper_tail, self.lower_tail, 0.0
            )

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
