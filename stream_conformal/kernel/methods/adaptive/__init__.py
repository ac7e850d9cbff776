"""The adaptive method: calibrate (residual - centre) / spread, and steer the level.

`answers` makes an interval and `lessons` learns from a label. Both use `centre`, `spread`, `level`
and `context`. What all lanes learn together is *shared*, and its thresholds are the `pool`.
"""

from .. import feedback
from .answers import aim, frame, limits
from .lessons import learn
from .pool import parameters
from .state import MEMO, SHARED, STATE

FOLLOWER_MEMO = feedback.MEMO

__all__ = ["MEMO", "SHARED", "STATE", "aim", "frame", "learn", "limits", "parameters"]
