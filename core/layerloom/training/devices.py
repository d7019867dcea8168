"""The devices this machine has, and the plan for a run on one of them."""

import math
import platform
from typing import Literal

import torch

from layerloom.analysis.result import Analysis
from layerloom.codegen.blocks import every_step
from layerloom.project.graph import CUSTOM
from layerloom.project.recipe import Precision
from layerloom.runs.folder import RunPlan
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.calling import precision_on
from layerloom.training.allocator import keep_freed_memory

_CORES = torch.get_num_threads()
# In multiply-adds of one forward pass over a batch.
_WORK_PER_THREAD = 4_000_000
_LARGEST_TRACED_WORK = 2_000_000_000
_LARGEST_GRAPHED_WORK = 50_000_000_000
# These are hundreds of operators on a CPU, and recording them takes as long as so many steps save.
_UNROLLED, _FEWEST_UNROLLED_STEPS = ("rnn", "gru"), 75


def available_devices() -> dict[str, str]:
    """Each device's name and description, the one that "auto" picks first."""
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    devices = {f"cuda:{index}": torch.cuda.get_device_name(index) for index in range(count)}
    if torch.backends.mps.is_available():
        devices["mps"] = "Apple GPU"
    return devices | {"cpu": "CPU"}


def why_no_gpu() -> str | None:
    if len(available_devices()) > 1:
        return None
    if platform.system() == "Darwin":
        return "torch finds no Apple GPU, which needs Apple silicon and a recent macOS."
    if not torch.backends.cuda.is_built():
        return (
            f"torch {torch.__version__} is a CPU-only build. For an NVIDIA GPU, install a CUDA "
            "build of torch."
        )
    return (
        f"torch was built for CUDA {torch.version.cuda}, but finds no NVIDIA GPU with a driver "
        "that supports it. Check that nvidia-smi works, and CUDA_VISIBLE_DEVICES if it is set."
    )


def choose_device(wish: str) -> str:
    devices = available_devices()
    name = {"auto": next(iter(devices)), "cuda": "cuda:0"}.get(wish.lower(), wish.lower())
    if name not in devices:
        reason = why_no_gpu() if name.startswith(("cuda", "mps")) else None
        raise UserError(
            f"There is no device {wish!r} here; choose from auto, {', '.join(devices)}."
            + (f" {reason}" if reason else "")
        )
    return name


def plan_run(
    analysis: Analysis,
    batch_rows: int,
    device: str,
    precision: Precision = "float32",
    steps: float = math.inf,
) -> RunPlan:
    work = analysis.multiply_adds * batch_rows
    # Waking a second thread costs more than a small network's whole step.
    threads = min(_CORES, 1 + work // _WORK_PER_THREAD)
    # A user's own module may do anything, and a batch of graphs has a new size each time.
    types = {each.node.type for each in every_step(analysis.network)}
    repeats = CUSTOM not in types and analysis.graph_task != "graphs"
    step: Literal["plain", "traced", "cuda-graph"] = "plain"
    # Either recording holds its own copy of the activations, and gains nothing on a large network.
    if repeats and device == "cpu" and work < _LARGEST_TRACED_WORK:
        step = (
            "traced" if steps >= _FEWEST_UNROLLED_STEPS or types.isdisjoint(_UNROLLED) else "plain"
        )
    # The layers for graph data work out their sizes from the edges, which capture cannot follow.
    elif repeats and device.startswith("cuda") and analysis.graph_task is None:
        step = "cuda-graph" if work < _LARGEST_GRAPHED_WORK else "plain"
    precision = precision_on(torch.device(device), precision)
    return RunPlan(device=device, threads=threads, step=step, precision=precision)


def adopt(plan: RunPlan) -> torch.device:
    """Set this thread up for the plan."""
    keep_freed_memory()
    torch.set_num_threads(plan.threads)
    torch.backends.cudnn.deterministic = True
    device = torch.device(plan.device)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device
