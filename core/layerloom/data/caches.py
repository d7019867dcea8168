"""Where decoded images, decoded sounds and downloads are kept between sittings."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import platformdirs

CACHE_BYTES = 20 * 2**30  # for each purpose


def cache_folder(purpose: str) -> Path:
    return (
        Path(os.environ.get("LAYERLOOM_CACHE") or platformdirs.user_cache_dir("layerloom"))
        / purpose
    )


def trim_cache(purpose: str) -> None:
    """The sets used longest ago go first, and the latest always stays."""
    with suppress(OSError):  # Another program may be doing the same.
        sets = sorted(cache_folder(purpose).iterdir(), key=os.path.getmtime, reverse=True)
        total = 0
        for folder in sets:
            total += sum(file.stat().st_size for file in folder.rglob("*"))
            if total > CACHE_BYTES and folder != sets[0]:
                shutil.rmtree(folder, ignore_errors=True)
