"""The pretrained networks on offer, and where their weights come from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, cast

from layerloom.data.fetching import CHUNK_BYTES, Meter, fetch
from layerloom.project.document import HUB
from layerloom.runtime.base.errors import UserError

PRETRAINED = {"resnet18": "timm/resnet18.a1_in1k", "resnet50": "timm/resnet50.a1_in1k"}
MEGABYTES = {"resnet18": 47, "resnet50": 102}
_FILE = "model.safetensors"

_ask: ContextVar[Callable[[str], bool] | None] = ContextVar("ask", default=None)


def title_of(name: str) -> str:
    return f"Pretrained ResNet-{name.removeprefix('resnet')}"


@contextmanager
def asking_first(ask: Callable[[str], bool]) -> Iterator[None]:
    """Meanwhile, weights are downloaded only if `ask` says yes to the question it is given."""
    token = _ask.set(ask)
    try:
        yield
    finally:
        _ask.reset(token)


def needs_download(start_from: str) -> bool:
    return start_from.startswith(HUB) and not _cached(start_from.removeprefix(HUB))


def locate_weights(
    start_from: str, otherwise: str = "The network cannot train without them."
) -> Path:
    """Weights on the hub are downloaded once, and then found in huggingface_hub's cache.

    `otherwise` tells a user who is asked first what follows from declining.
    """
    if not start_from.startswith(HUB):
        if not Path(start_from).exists():
            raise UserError(f"The first weights are missing: there is nothing at {start_from}.")
        return Path(start_from)
    repository = start_from.removeprefix(HUB)
    name = next((short for short, full in PRETRAINED.items() if full == repository), None)
    if name is None:
        raise UserError(f"{repository!r} is not one of {', '.join(PRETRAINED.values())}.")
    if cached := _cached(repository):
        return cached
    import huggingface_hub

    title, size = f"the weights of {title_of(name)}", MEGABYTES[name]
    question = (
        f"Download {title} from the Hugging Face Hub? They are {size} MB, and are needed only "
        f"once. None of your data is sent. {otherwise}"
    )
    if (ask := _ask.get()) and not ask(question):
        raise UserError(f"You chose not to download {title}.")
    address = huggingface_hub.hf_hub_url(repository, _FILE)
    try:
        return fetch(title, size, address, partial(_download, repository, address))
    except UserError as error:
        raise UserError(f"{error} A copy of their {_FILE} can be imported instead.") from error


def _cached(repository: str) -> Path | None:
    import huggingface_hub

    if repository not in PRETRAINED.values():
        return None
    found = huggingface_hub.try_to_load_from_cache(repository, _FILE)
    return Path(found) if isinstance(found, str) else None


def _download(repository: str, address: str, meter: Meter) -> Path:
    import huggingface_hub
    from huggingface_hub import constants

    # Otherwise progress comes in steps of 10 MB, or from native code that cannot be cancelled.
    constants.DOWNLOAD_CHUNK_SIZE, constants.HF_HUB_DISABLE_XET = CHUNK_BYTES, True
    # A refusal shows here at once; the download itself would wait and retry.
    huggingface_hub.get_hf_file_metadata(address, token=False)
    bar = cast(Any, lambda **_: meter)
    return Path(huggingface_hub.hf_hub_download(repository, _FILE, token=False, tqdm_class=bar))
