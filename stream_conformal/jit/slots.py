"""Where compiled code finds each `part`: its address, or else a function that will load it."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

from llvmlite import binding

from . import need
from .marks import PARTS


class Slot(ctypes.Structure):
    _fields_ = ("address", ctypes.c_void_p), ("fill", ctypes.py_object)


SLOTS: dict[Callable[..., Any], Slot] = {}


def symbol_of(part: Callable[..., Any]) -> str:
    return f"{part.__module__}.{part.__name__}"


def open_slots() -> None:
    """Give each part a slot. That must be done before any code that calls it is loaded."""
    for part in PARTS.keys() - SLOTS.keys():
        slot = Slot(None, functools.partial(need, part))
        binding.add_symbol(symbol_of(part), ctypes.addressof(slot))
        SLOTS[part] = slot
