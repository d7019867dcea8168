"""The pretrained networks on offer, and where their weights come from."""

from pathlib import Path

from layerloom.project.document import HUB
from layerloom.runtime.base.errors import UserError

PRETRAINED = {"resnet18": "timm/resnet18.a1_in1k", "resnet50": "timm/resnet50.a1_in1k"}
_FILE = "model.safetensors"


def title_of(name: str) -> str:
    return f"Pretrained ResNet-{name.removeprefix('resnet')}"


def locate_weights(start_from: str) -> Path:
    """Weights on the hub are downloaded once, and then found in huggingface_hub's cache."""
    if not start_from.startswith(HUB):
        if not Path(start_from).exists():
            raise UserError(f"The first weights are missing: there is nothing at {start_from}.")
        return Path(start_from)
    name = start_from.removeprefix(HUB)
    if name not in PRETRAINED.values():
        raise UserError(f"{name!r} is not one of {', '.join(PRETRAINED.values())}.")
    import huggingface_hub

    if isinstance(cached := huggingface_hub.try_to_load_from_cache(name, _FILE), str):
        return Path(cached)
    try:
        return Path(huggingface_hub.hf_hub_download(name, _FILE))
    except Exception as error:  # Its HTTP client's errors share no base with its own.
        raise UserError(
            f"The pretrained weights {name} could not be downloaded, so this computer is probably "
            f"offline ({type(error).__name__}). A copy of their {_FILE} can be imported instead."
        ) from error
