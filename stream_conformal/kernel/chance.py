"""Random draws that depend only on a lane's salt, a label's number and a counter."""

import math

import numpy as np

from ..jit import inlined, step

# The constants of SplitMix64 (Steele, Lea and Flood, 2014).
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


@inlined
def bits_of(value: float) -> int:
    return int(np.float64(value).view(np.int64))


@inlined
def derive(key: int, counter: int) -> int:
    """Return a new key, as good as independent of the one for any other counter."""
    bits = np.uint64(np.int64(key)) + np.uint64(counter + 1) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return int(np.int64(bits ^ (bits >> np.uint64(31))))


@inlined
def uniform(key: int, counter: int) -> float:
    """Draw from the open interval (0, 1)."""
    return ((derive(key, counter) & (2**52 - 1)) + 0.5) / 2**52


@step
def gamma(key: int, shape: int) -> float:
    """Draw the sum of `shape` unit exponentials (Marsaglia and Tsang, 2000)."""
    centre = shape - 1 / 3
    counter = 0
    while True:
        radius = math.sqrt(-2 * math.log(uniform(key, counter)))
        normal = radius * math.cos(2 * math.pi * uniform(key, counter + 1))
        cube = (1 + normal / math.sqrt(9 * centre)) ** 3
        if cube > 0:
            log_chance = normal * normal / 2 + centre * (1 - cube + math.log(cube))
            if math.log(uniform(key, counter + 2)) < log_chance:
                return centre * cube
        counter += 3
