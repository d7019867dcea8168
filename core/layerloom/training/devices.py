"""The devices this machine has, and the plan for a run on one of them."""

import math
import platform
from typing import Literal

import torch

from layerloom.analysis.result import Analysis
from layerloom.codegen.blocks import every_step
from layerloom.layers.blocks import LoopUse
from layerloom.project.graph import CUSTOM
from layerloom.project.recipe import Precision
from layerloom.runs.folder import RunPlan
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.batching import batching_kind
from layerloom.runtime.model.calling import precision_on
from layerloom.training.allocator import keep_freed_memory
from layerloom.training.fast.kernels import best_products
from layerloom.training.fast.processor import has_bfloat16

CORES = torch.get_num_threads()
# In multiply-adds of one forward pass over a batch.
_WORK_PER_THREAD = 4_000_000
_LARGEST_TRACED_WORK = 2_000_000_000
_LARGEST_GRAPHED_WORK = 50_000_000_000
_LEAST_MIXED_WORK, _LEAST_MIXED_GPU_WORK = 20_000_000, 5_000_000_000
# These are hundreds of operators on a CPU, and recording them takes as long as so many steps save.
_UNROLLED, _FEWEST_UNROLLED_STEPS = ("rnn", "gru"), 75
# On a CPU these are many small products, for which converting takes longer than bfloat16 saves.
_SLOW_IN_MIXED = (*_UNROLLED, "attention", "cross_attention", "hard_attention", "transformer")


def available_devices() -> dict[str, str]:
    """The name and description of each that works, the one that "auto" picks first."""
    return {name: title for name, title in _listed_devices().items() if is_usable(name)}


def is_usable(name: str) -> bool:
    return name in _listed_devices() and not _failure(name)


def _listed_devices() -> dict[str, str]:
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    devices = {f"cuda:{index}": torch.cuda.get_device_name(index) for index in range(count)}
    if torch.backends.mps.is_available():
        devices["mps"] = "Apple GPU"
    return devices | {"cpu": "CPU"}


def _failure(name: str) -> str:
    """torch also lists cards that its build has no code for, which only running some shows."""
    try:
        torch.ones(1, device=name).add(1).item()
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0].rstrip(".")
    return ""


def _why_unusable(name: str) -> str:
    failure, title = _failure(name), _listed_devices()[name]
    reason = f"torch {torch.__version__} cannot compute on {title}: {failure}."
    if "no kernel image" in failure:
        reason += " Install a build of torch for a version of CUDA that supports this card."
    return reason


def why_no_gpu() -> str | None:
    if gpus := [name for name in _listed_devices() if name != "cpu"]:
        return None if any(map(is_usable, gpus)) else _why_unusable(gpus[0])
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
    """Trying a GPU takes some of its memory, so no more are tried than need be."""
    name = {"cuda": "cuda:0"}.get(wish.lower(), wish.lower())
    if name == "auto":
        return next(filter(is_usable, _listed_devices()))
    if is_usable(name):
        return name
    if name in _listed_devices():
        raise UserError(_why_unusable(name))
    reason = why_no_gpu() if name.startswith(("cuda", "mps")) else None
    raise UserError(
        f"There is no device {wish!r} here; choose from auto, {', '.join(available_devices())}."
        + (f" {reason}" if reason else "")
    )


def plan_run(
    analysis: Analysis,
    batch_rows: int,
    device: str,
    precision: Precision = "float32",
    steps: float = math.inf,
    after_frozen: Analysis | None = None,
) -> RunPlan:
    """`after_frozen` is all that a step runs, where frozen layers see each sample only once."""
    # Waking a second thread costs more than a small network's whole step.
    threads = min(CORES, 1 + analysis.multiply_adds * batch_rows // _WORK_PER_THREAD)
    analysis = after_frozen or analysis
    work = analysis.multiply_adds * batch_rows
    types = {each.node.type for each in every_step(analysis.network)}
    batching = batching_kind(analysis.graph_task)
    # A loss that aligns reads its texts' lengths on the CPU.
    ends = (each.plan.binding for each in analysis.network if each.plan.binding)
    aligns = any(each.distribution and each.distribution.aligns for each in ends)
    is_regular = CUSTOM not in types and not aligns  # A user's own module may do anything.
    repeats = is_regular and batching.repeats_shapes
    can_replay = repeats or (is_regular and batching.sizes_vary)
    step: Literal["plain", "traced", "cuda-graph"] = "plain"
    # Either recording holds its own copy of the activations, and gains nothing on a large network.
    if can_replay and device == "cpu" and work < _LARGEST_TRACED_WORK:
        step = (
            "traced" if steps >= _FEWEST_UNROLLED_STEPS or types.isdisjoint(_UNROLLED) else "plain"
        )
    # The layers for graph data work out their sizes from the edges, which capture cannot follow.
    elif repeats and device.startswith("cuda") and batching.by_rows:
        step = "cuda-graph" if work < _LARGEST_GRAPHED_WORK else "plain"
    # Each operator of a plain step would pay for the choice, and each new shape for its kernel.
    can_choose = repeats and (step == "traced" or work >= _LARGEST_TRACED_WORK)
    if precision == "auto":
        precision = "mixed" if repeats and _gains_from_mixed(analysis, work, device) else "float32"
    return RunPlan(
        device=device,
        threads=threads,
        step=step,
        precision=precision_on(torch.device(device), precision),
        products=best_products(device) if can_choose else "torch",
    )


def _gains_from_mixed(analysis: Analysis, work: int, device: str) -> bool:
    """bfloat16 has under three digits: enough to choose a class, but not for a measurement."""
    bindings = [each.plan.binding for each in analysis.network if each.plan.binding]
    outputs = [each.field for each in bindings if each.distribution]
    chooses = bool(outputs) and all(each.classes or each.label_names for each in outputs)
    if not chooses or any(each.field.holds in ("numbers", "series") for each in bindings):
        return False
    if device == "cpu":
        steps = every_step(analysis.network)
        loses = any(e.node.type in _SLOW_IN_MIXED or isinstance(e.layer, LoopUse) for e in steps)
        return work >= _LEAST_MIXED_WORK and not loses and has_bfloat16()
    return work >= _LEAST_MIXED_GPU_WORK


def adopt(plan: RunPlan) -> torch.device:
    """Set this thread up for the plan."""
    keep_freed_memory()
    torch.set_num_threads(plan.threads)
    torch.backends.cudnn.deterministic = True
    device = torch.device(plan.device)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device
