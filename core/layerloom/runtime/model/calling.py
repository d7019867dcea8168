"""Calling a generated model, and moving its weights to and from safetensors files."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Literal

import safetensors.torch
import torch
from torch import Tensor, nn

from ..base.errors import UserError
from ..base.files import replacing
from .signature import PhaseCall, Signature
from .source import Array

Batch = dict[str, Tensor]


def several(result: Tensor | tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return result if isinstance(result, tuple) else (result,)


def as_arguments(inputs: Sequence[Tensor]) -> list[Tensor]:
    """Pixels are stored as bytes. Tokens and edges stay whole numbers."""
    return [each.float() if each.dtype == torch.uint8 else each for each in inputs]


def raw_outputs(model: nn.Module, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
    return several(model(*as_arguments(inputs)))


def loss_of(model: nn.Module, raw: Sequence[Tensor], targets: Sequence[Tensor]) -> Tensor:
    return model.loss(*raw, *targets)  # type: ignore[operator,no-any-return]


def decoded(model: nn.Module, raw: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """Probabilities, or values in the data's own units. A penalty is left out."""
    if not hasattr(model, "decode"):  # It has no Outputs.
        return tuple(raw)
    return several(model.decode(*(each for each in raw if each.dim())))  # type: ignore[operator]


def predicted(model: nn.Module, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """What is decoded for each target. A model without Outputs has only `forward`."""
    return several(getattr(model, "predict", model)(*as_arguments(inputs)))


def phase_loss(model: nn.Module, phase: PhaseCall, batch: Batch) -> Tensor:
    loss: Tensor = getattr(model, phase["method"])(
        *as_arguments([batch[n] for n in phase["batch"]])
    )
    return loss


def batch_loss(model: nn.Module, signature: Signature, batch: Batch) -> Tensor:
    """That of the Outputs; without any, the sum of the drawn losses."""
    if not signature.outputs:
        return torch.stack([phase_loss(model, each, batch) for each in signature.phases]).sum()
    raw = raw_outputs(model, signature.inputs_in(batch))
    return loss_of(model, raw, signature.targets_in(batch))


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    has_onednn = device.type == "cpu" and torch.backends.mkldnn.is_available()
    return has_onednn and torch.backends.cpu.get_cpu_capability() == "AVX512"


def precision_on(device: torch.device, wish: str) -> Literal["float32", "mixed"]:
    return "mixed" if wish == "mixed" and has_bfloat16(device) else "float32"


def in_precision(precision: str, device: torch.device) -> AbstractContextManager[object]:
    """For a training step's forward pass and loss."""
    if precision == "mixed":
        return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)
    return nullcontext()


def set_buffers(model: nn.Module, values: Mapping[str, Array]) -> None:
    for name, value in values.items():
        model.get_buffer(name).copy_(torch.from_numpy(value))


def use_channels_last(model: nn.Module) -> None:
    """Convolutions and pooling over images are much faster with the channels innermost."""
    for parameter in model.parameters():
        if parameter.dim() == 4:
            parameter.data = parameter.data.to(memory_format=torch.channels_last)


def save_weights(
    weights: Mapping[str, Tensor], path: Path, metadata: dict[str, str] | None = None
) -> None:
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in weights.items()}
    with replacing(path) as draft:
        draft.write_bytes(safetensors.torch.save(tensors, metadata))


def read_weights(path: Path) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load(path.read_bytes())
    except safetensors.SafetensorError as error:
        raise UserError(f"{path} is damaged or is not a safetensors file: {error}") from error


def load_weights(model: nn.Module, path: Path, *, strict: bool = True) -> None:
    try:
        model.load_state_dict(read_weights(path), strict)
    except RuntimeError as error:
        cause = " ".join(str(error).split())
        raise UserError(f"{path} belongs to another network: {cause}") from error
