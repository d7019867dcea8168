"""Where a window keeps unsaved work, and finding what a crash left there."""

import shutil
import uuid
from contextlib import suppress
from pathlib import Path

import platformdirs
from filelock import BaseFileLock

from layerloom.project.document import SUFFIX, Project
from layerloom.project.locks import LOCK, try_lock
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import read_json, write_json
from layerloom.storage.project_file import load_project, save_project


class Draft:
    """A folder that is locked while its window lives. It is made when first written to."""

    def __init__(self, folder: Path | None = None, lock: BaseFileLock | None = None) -> None:
        self.folder, self._lock = folder or _drafts_folder() / uuid.uuid4().hex[:12], lock
        self._project_path = self.folder / f"project{SUFFIX}"
        self._origin_path = self.folder / "origin.json"
        self.runs = self.folder / "runs"  # those of a project that has no file yet

    @classmethod
    def abandoned(cls) -> "Draft | None":
        """The latest one whose window has gone. It is now the caller's."""
        found = []
        for path in _drafts_folder().glob(f"*/project{SUFFIX}"):
            with suppress(OSError):
                found.append((path.stat().st_mtime, path))
        for _, path in sorted(found, reverse=True):
            with suppress(OSError):
                if path.exists() and (lock := try_lock(path.parent / LOCK)):
                    return cls(path.parent, lock)
        return None

    def write(self, project: Project, origin: Path | None) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._lock = self._lock or try_lock(self.folder / LOCK, 1)
        write_json(self._origin_path, str(origin) if origin else None)
        save_project(project, self._project_path)

    def read(self) -> tuple[Project, Path | None]:
        """The project, and the file that it was opened from."""
        origin = None
        with suppress(UserError, OSError):
            origin = read_json(self._origin_path)
        return load_project(self._project_path), Path(origin) if isinstance(origin, str) else None

    def release(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None

    def discard(self) -> None:
        with suppress(OSError):
            self._project_path.unlink()  # first, so that no other window offers what is going
        self.release()
        shutil.rmtree(self.folder, ignore_errors=True)


def _drafts_folder() -> Path:
    return platformdirs.user_data_path("Layerloom", False) / "unsaved"
