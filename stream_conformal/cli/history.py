"""What ``run --state`` remembers about earlier logs, in the engine's notes."""

from pathlib import Path

from ..engine import Engine
from ..files.fingerprints import fingerprints
from ..files.log import Log
from ..files.problems import quote
from .console import printable

LOGS_REMEMBERED = 10_000


class History:
    """Keeps one day's log consistent with those before it."""

    def __init__(self, engine: Engine) -> None:
        self._notes = engine.notes.setdefault("run", {"logs": [], "classes": []})

    @property
    def classes(self) -> list[str]:
        """Those of the last log that had any, for a log that brings only labels."""
        return self._notes["classes"]

    def admit(self, log: Log, path: Path, *, again: bool) -> None:
        """Record a log, unless it has been learnt before."""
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
