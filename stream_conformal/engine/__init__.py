"""The engine and its state. Adapters use only the names that are listed here."""

from ..kernel.ids import check_id
from ..kernel.intake.event import LABELS, PREDICTS, PRIVATE, REVISES
from ..kernel.layout.slices import MAX_CONTEXT
from .access import (
    begin_save,
    intake_of,
    needs_no_sorting,
    process_file_rows,
    process_stream_rows,
    view_of,
)
from .bad_rows import BatchRows
from .batches import Events, take_events
from .cases import Whole
from .compiling import compile_jobs, compiling_beside
from .engine import ALL, Engine
from .forecasts import group_of_step, with_steps
from .groups import group_key, salts, split_key
from .intake import NO_INPUTS, UNSCORED, Intake
from .methods import ACI, METHODS, PID, Adaptive, DtACI, Split, Weighted
from .monitor import Monitor
from .panels import LEAK
from .past import Breakdown, Past
from .prompt import Prompt
from .refusals import LabelTally
from .settings import ALL_SCORES, RECOVERIES, SIDES, Settings
from .slices import spell as spell_slice
from .summary import severity
from .tickets import IntervalTicket

__all__ = [
    "ACI",
    "ALL",
    "ALL_SCORES",
    "LABELS",
    "LEAK",
    "MAX_CONTEXT",
    "METHODS",
    "NO_INPUTS",
    "PID",
    "PREDICTS",
    "PRIVATE",
    "RECOVERIES",
    "REVISES",
    "SIDES",
    "UNSCORED",
    "Adaptive",
    "BatchRows",
    "Breakdown",
    "DtACI",
    "Engine",
    "Events",
    "Intake",
    "IntervalTicket",
    "LabelTally",
    "Monitor",
    "Past",
    "Prompt",
    "Settings",
    "Split",
    "Weighted",
    "Whole",
    "begin_save",
    "check_id",
    "compile_jobs",
    "compiling_beside",
    "group_key",
    "group_of_step",
    "intake_of",
    "needs_no_sorting",
    "process_file_rows",
    "process_stream_rows",
    "salts",
    "severity",
    "spell_slice",
    "split_key",
    "take_events",
    "view_of",
    "with_steps",
]
