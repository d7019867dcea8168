"""How much memory this process can have, so that a network too large for it is refused."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from layerloom.analysis.analyse import analyse
from layerloom.analysis.memory import require_room
from layerloom.project.document import Project

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # in cgroup v2 and v1


def require_memory(project: Project, device: str, batch: int) -> None:
    recipe = project.recipe.replace(batch_size=max(batch, 2))  # or batch norm would object
    project = project.replace(recipe=recipe)
    room, place = min(_limits(device))
    require_room(project, analyse(project).require_clean(), room, place)


def _limits(device: str) -> Iterator[tuple[int, str]]:
    """What the process holds already counts as room, since much of it is kept for reuse."""
    if device.startswith("cuda"):
        free, _ = torch.cuda.mem_get_info(device)
        yield free + torch.cuda.memory_reserved(device), f"the free part of {device}"
        return
    computer = psutil.virtual_memory()
    yield computer.total, "this computer"
    # Other systems make room by paging. Linux kills the process.
    if sys.platform == "linux":
        held = (process := psutil.Process()).memory_info()
        spare = computer.available + psutil.swap_memory().free
        yield spare + held.rss, "the free part of this computer"
        yield from ((limit, "this container or job") for limit in _group_limits())
        if (space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            yield space - held.vms, "the address space left by ulimit -v"


def _group_limits() -> Iterator[int]:
    """Those of its control group and of each group around that."""
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text(encoding="utf-8").splitlines():
            _, controller, path = line.split(":", 2)
            group = Path(path.lstrip("/"))
            for each in (group, *group.parents) if controller in _LIMIT_FILES else ():
                with suppress(OSError, ValueError):  # hidden from a container, or "max"
                    yield int((_GROUPS / controller / each / _LIMIT_FILES[controller]).read_bytes())
