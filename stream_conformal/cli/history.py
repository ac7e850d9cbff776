"""What ``run --state`` remembers about earlier logs, in the engine's notes."""

from pathlib import Path

import pyarrow as pa

from ..engine import Engine
from ..files.fingerprints import fingerprints
from ..files.log import Log
from ..files.problems import quote
from ..support.arrays import is_text
from .console import printable

LOGS_REMEMBERED = 10_000


class History:
    """Keeps one day's log consistent with those before it."""

    def __init__(self, engine: Engine) -> None:
        self._classifies = engine.settings.classifies
        self._notes = engine.notes.setdefault("run", {"logs": [], "types": {}, "classes": []})

    @property
    def classes(self) -> list[str]:
        """Those of the last log that had any, for a log that brings only labels."""
        return self._notes["classes"]

    def admit(self, log: Log, path: Path, *, again: bool) -> None:
        """Record a log, unless it has been learnt before."""
        if self._classifies and log.n_rows and "y" in log.columns:
            self._match_labels(log)
        self._notes["classes"] = [
            part[2:] for part in log.columns if part.startswith("p_")
        ] or self.classes
        if not log.n_rows:
            return
        earlier = self._notes["logs"]
        found = fingerprints(log, {log.n_rows, *(entry["rows"] for entry in earlier)})
        for entry in reversed(earlier):
            if found.get(entry["rows"]) == entry["fingerprint"] and not again:
                which = "these" if entry["rows"] == log.n_rows else "the first"
                raise ValueError(
                    f"{path}: {which} {entry['rows']:,} rows have been learnt already, from "
                    f"{quote(entry['name'])}. Run only new rows, or pass --again"
                )
        earlier.append(
            {"name": printable(path.name), "rows": log.n_rows, "fingerprint": found[log.n_rows]}
        )
        del earlier[:-LOGS_REMEMBERED]

    def _match_labels(self, log: Log) -> None:
        """The class 17 of yesterday's CSV file is the class "17" of today's Parquet file."""
        kind = log.inputs.schema.field("y").type
        if is_text(kind) or pa.types.is_integer(kind):
            name = "string" if is_text(kind) else "int64"
            saved = self._notes["types"].setdefault("y", name)
            if saved != name:
                log.retype("y", pa.type_for_alias(saved))
