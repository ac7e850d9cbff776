"""What every record is built from."""

from typing import Any

import numpy as np

INT, FLOAT = np.int64, np.float64


def record(**fields: Any) -> np.dtype:
    """Build a record type. A field is a type, a record or `(type, shape)`."""
    return np.dtype(list(fields.items()), align=True)


BUFFER = record(address=INT, size=INT)
"""A growable run of `size` floats, owned by the record that holds it."""
