"""What a user can ask of a generative model, and which models are that. It needs no torch."""

from dataclasses import dataclass

from ..base.errors import UserError
from .signature import Signature, Terminal


@dataclass(frozen=True)
class Request:
    count: int  # of rows, images or characters
    seed: int = 0
    temperature: float | None = None
    prompt: str = ""
    class_name: str | None = None
    walks: bool = False  # in even steps from the first sample's noise to the second's


def writes_text(signature: Signature) -> bool:
    """Whether it predicts the next character of a text."""
    ends = [*signature.inputs, *signature.outputs]
    is_text = len(ends) == 2 and all(each.holds == "text" for each in ends)
    return is_text and ends[0].vocabulary == len(ends[1].classes) and ends[0].shape == ends[1].shape


def can_sample(signature: Signature) -> bool:
    return bool(signature.sampler) or writes_text(signature)


def condition_of(signature: Signature) -> Terminal | None:
    """The target whose class a sample is made for."""
    name = signature.sampler["by_class"] if signature.sampler else ""
    return next((each for each in signature.wired if each.name == name), None)


def check_request(signature: Signature, request: Request) -> None:
    if not can_sample(signature):
        raise UserError(
            "This model makes no new data. One that does has a Samples node, is a variational "
            "autoencoder or continues a text; `new --task generate` suggests one."
        )
    if request.count < 1 or request.seed < 0:
        raise UserError("The count must be 1 or more, and the seed 0 or more.")
    if request.temperature is not None and not 0 <= request.temperature <= 100:
        raise UserError(f"The temperature must be from 0 to 100, not {request.temperature:g}.")
    if request.prompt and signature.sampler:
        raise UserError("Only a model that continues a text takes a prompt.")
    if request.walks and not signature.sampler:
        raise UserError("A text has no codes to walk between.")
    if request.class_name is not None and not condition_of(signature):
        raise UserError("This model does not make its samples by class.")
