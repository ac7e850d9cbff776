"""When a running engine is saved, and how that has gone."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ..engine import Engine

CHECKPOINT_SECONDS = 5.0
_REST_PER_SAVE = 20  # so that by default a large state spends about 5% of its time being saved

logger = logging.getLogger("stream_conformal")


class Checkpoints:
    """Saves an engine to `path`, and says when `every` so many seconds have passed."""

    def __init__(self, engine: Engine, path: Path, every: float | None = None) -> None:
        self._engine, self._path, self._every = engine, path, every
        self.n_lines = 0
        """The lines that the engine has had, which the loop counts."""
        self.before_save: Callable[[], None] = lambda: None
        """May bring the engine's notes up to date."""
        self.n_failures = 0
        self.saved_at: float | None = None
        """When the state in the file was the engine's, by the monotonic clock."""
        self._n_saved, self._due = 0, 0.0

    @property
    def n_unsaved(self) -> int:
        return self.n_lines - self._n_saved

    @property
    def is_due(self) -> bool:
        return self.n_unsaved > 0 and time.monotonic() >= self._due

    def save(self) -> None:
        """Return once the present state is on disk, or raise."""
        self.before_save()
        with self._saving(self.n_lines, time.monotonic()):
            self._engine.save(self._path)

    def save_in_passing(self) -> None:
        """Save, but only warn of a failure."""
        with carrying_on():
            self.save()

    @contextlib.contextmanager
    def _saving(self, n_lines: int, start: float, least_rest: float = 0.0) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            self.n_failures += 1
            if not isinstance(error, OSError):
                raise
            raise OSError(f"{self._path} could not be saved: {error.strerror or error}") from error
        finally:
            end = time.monotonic()
            usual = max(CHECKPOINT_SECONDS, _REST_PER_SAVE * (end - start), least_rest)
            self._due = end + (usual if self._every is None else self._every)
        self._n_saved, self.saved_at = n_lines, start


@contextlib.contextmanager
def carrying_on() -> Iterator[None]:
    """Stopping for a failed save would lose what is in memory, and the disk may soon have room."""
    try:
        yield
    except (OSError, ValueError) as error:
        logger.warning("Carrying on, though %s", error)
