"""Tell whether the files of a data set have changed, without reading them."""

import hashlib
import os
import time
from collections.abc import Sequence
from pathlib import Path

from layerloom.runtime.base.folders import file_states, list_files


def stamp_of(origin: Path, files: Sequence[Path], read_since: int | None = None) -> bytes:
    """It differs once any of the `files` does, or a file comes or goes in the `origin` folder.

    It is empty if one changed after `read_since`, in nanoseconds, and so perhaps after it was read.
    """
    within = [os.path.join(origin, name) for name in list_files(origin)] or [str(origin)]
    others = set(map(str, files)).difference(within)
    # A table may name files that are not yet in these folders.
    folders = set(map(os.path.dirname, others)) - {str(origin.parent)}
    names = [*within, *sorted(others | folders)]
    states = file_states(Path(), names)
    changed_at = states[:, 1]
    if read_since and ((changed_at > read_since) & (changed_at <= time.time_ns())).any():
        return b""
    return hashlib.sha256(repr(names).encode() + states.tobytes()).digest()
