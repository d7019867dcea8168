"""Locks that the system gives up when their process ends, however it ends."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

LOCK = ".lock"  # the name of the one in a folder


def lock_at(path: Path) -> BaseFileLock:
    return FileLock(path, thread_local=False)


def try_lock(path: Path, seconds: float = 0) -> BaseFileLock | None:
    """The lock, now held, or None if another holder keeps it for this long."""
    lock = lock_at(path)
    try:
        lock.acquire(timeout=seconds)
    except Timeout:
        return None
    return lock


def is_locked(path: Path) -> bool:
    try:
        if not path.exists():
            return False
        if lock := try_lock(path):
            lock.release()
        return lock is None
    except OSError:  # A folder that cannot be written has no writer of ours.
        return False
