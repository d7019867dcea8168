"""Where decoded images and downloads are kept between sittings."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import platformdirs

IMAGE_CACHE_BYTES = 20 * 2**30


def cache_folder(purpose: str) -> Path:
    return (
        Path(os.environ.get("LAYERLOOM_CACHE") or platformdirs.user_cache_dir("layerloom"))
        / purpose
    )


def trim_image_cache() -> None:
    """The sets used longest ago go first, and the latest always stays."""
    with suppress(OSError):  # Another program may be doing the same.
        sets = sorted(cache_folder("images").iterdir(), key=os.path.getmtime, reverse=True)
        total = 0
        for folder in sets:
            total += sum(file.stat().st_size for file in folder.rglob("*"))
            if total > IMAGE_CACHE_BYTES and folder != sets[0]:
                shutil.rmtree(folder, ignore_errors=True)
