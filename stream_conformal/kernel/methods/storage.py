"""Where a method's state and memo lie. State starts as zeros, on first use."""

from ...jit import inlined
from ...jit.pointers import Record
from ..memory import reserve


@inlined
def address_of(buffer: Record, floats: int) -> int:
    reserve(buffer, floats)
    return buffer.address


@inlined
def memo_address(core: Record, start: int) -> int:
    return core.memo.ctypes.data + 8 * start
