"""The pretrained networks on offer, and where their weights come from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

from layerloom.data.fetching import CHUNK_BYTES, Meter, fetch
from layerloom.project.document import HUB
from layerloom.runtime.base.errors import UserError

WEIGHTS, CONFIGURATION, TOKENISER = "model.safetensors", "config.json", "tokenizer.json"


@dataclass(frozen=True)
class Pretrained:
    title: str
    repository: str
    megabytes: int
    family: str  # Networks of one family are drawn alike.
    further_files: tuple[str, ...] = ()  # small ones, which are fetched with the weights

    @property
    def start_from(self) -> str:
        return HUB + self.repository

    @property
    def files(self) -> tuple[str, ...]:
        return *self.further_files, WEIGHTS


PRETRAINED = {
    "resnet18": Pretrained("Pretrained ResNet-18", "timm/resnet18.a1_in1k", 47, "resnet"),
    "resnet50": Pretrained("Pretrained ResNet-50", "timm/resnet50.a1_in1k", 102, "resnet"),
    "dinov2": Pretrained("Pretrained DINOv2", "facebook/dinov2-small", 88, "dinov2"),
    "minilm": Pretrained(
        "Pretrained MiniLM",
        "sentence-transformers/all-MiniLM-L6-v2",
        91,
        "bert",
        (CONFIGURATION, TOKENISER),
    ),
    "multilingual-minilm": Pretrained(
        "Pretrained multilingual MiniLM",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        480,
        "bert",
        (CONFIGURATION, TOKENISER),
    ),
}

_ask: ContextVar[Callable[[str], bool] | None] = ContextVar("ask", default=None)


def short_name(name: str) -> str | None:
    """Its key in `PRETRAINED`, from that, its repository or a project's `start_from`."""
    names = (n for n, each in PRETRAINED.items() if name in (n, each.repository, each.start_from))
    return next(names, None)


@contextmanager
def asking_first(ask: Callable[[str], bool]) -> Iterator[None]:
    """Meanwhile, weights are downloaded only if `ask` says yes to the question it is given."""
    token = _ask.set(ask)
    try:
        yield
    finally:
        _ask.reset(token)


def needs_download(start_from: str) -> bool:
    name = short_name(start_from)
    return start_from.startswith(HUB) and not (name and _cached(PRETRAINED[name]))


def tokeniser_beside(start_from: str) -> str:
    """The hub name or the folder of the text encoder whose weights these are, if they are."""
    if name := short_name(start_from):
        return start_from if TOKENISER in PRETRAINED[name].files else ""
    weights = Path(start_from)
    is_encoder = weights.name == WEIGHTS and weights.with_name(TOKENISER).is_file()
    return str(weights.parent) if is_encoder else ""


def download_question(model: Pretrained) -> str:
    return (
        f"Download the weights of {model.title} from the Hugging Face Hub? They are "
        f"{model.megabytes} MB, and are needed only once. None of your data is sent."
    )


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
    if not (name := short_name(start_from)):
        known = ", ".join(each.repository for each in PRETRAINED.values())
        raise UserError(f"{start_from.removeprefix(HUB)!r} is not one of {known}.")
    if cached := _cached(model := PRETRAINED[name]):
        return cached
    import huggingface_hub

    title, size = f"the weights of {model.title}", model.megabytes
    if (ask := _ask.get()) and not ask(f"{download_question(model)} {otherwise}"):
        raise UserError(f"You chose not to download {title}.")
    address = huggingface_hub.hf_hub_url(model.repository, WEIGHTS)
    try:
        return fetch(title, size, address, partial(_download, model, address))
    except UserError as error:
        copy = "folder" if model.further_files else WEIGHTS
        raise UserError(f"{error} A copy of their {copy} can be imported instead.") from error


def _cached(model: Pretrained) -> Path | None:
    """The weights, if all the files are there."""
    import huggingface_hub

    found = [huggingface_hub.try_to_load_from_cache(model.repository, n) for n in model.files]
    return Path(str(found[-1])) if all(isinstance(each, str) for each in found) else None


def _download(model: Pretrained, address: str, meter: Meter) -> Path:
    import huggingface_hub
    from huggingface_hub import constants

    # Otherwise progress comes in steps of 10 MB, or from native code that cannot be cancelled.
    constants.DOWNLOAD_CHUNK_SIZE, constants.HF_HUB_DISABLE_XET = CHUNK_BYTES, True
    # A refusal shows here at once; the download itself would wait and retry.
    huggingface_hub.get_hf_file_metadata(address, token=False)
    bar = cast(Any, lambda **_: meter)
    for name in model.files:
        path = huggingface_hub.hf_hub_download(model.repository, name, token=False, tqdm_class=bar)
    return Path(path)
