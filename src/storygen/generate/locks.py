"""Advisory locks, which keep two jobs from paying for the same work.

Nothing is lost where a file system has no locks or ignores them: the hashes in the journal keep the data right.
"""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout


class Lock:
    def __init__(self, path: Path) -> None:
        # A soft lock would outlive a killed job.
        self._lock = FileLock(path, thread_local=False, fallback_to_soft=False)

    def try_acquire(self, seconds: float = 0) -> bool:
        """False only if another job holds the lock."""
        try:
            self._lock.acquire(timeout=seconds)
        except Timeout:
            return False
        except (OSError, NotImplementedError):
            pass
        return True

    def release(self) -> None:
        with suppress(OSError):
            self._lock.release()

    def __enter__(self) -> None:
        self.try_acquire(seconds=60)

    def __exit__(self, *_: object) -> None:
        self.release()
