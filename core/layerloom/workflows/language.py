"""A network for natural language starts from an encoder that has read a great deal of it."""

from collections.abc import Callable

from layerloom.data.dataset import Dataset, pinned
from layerloom.data.pretrained import PRETRAINED, locate_weights
from layerloom.data.suggestions import Prose
from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.project.document import HUB, Project
from layerloom.runtime.base.errors import UserError
from layerloom.workflows.drawing import with_remark
from layerloom.workflows.fitting import with_data
from layerloom.workflows.text_encoders import encoder_named, encoder_network

# For each language, the encoder and the most words, which take a processor about ten minutes.
_CHOICES = {"English": ("minilm", 2_500_000), "other": ("multilingual-minilm", 1_000_000)}
_FROM_SCRATCH = "a network that learns its words from your texts alone, and so needs more of them"


def with_own_vocabulary(settings: DataSettings) -> DataSettings:
    """For a network to be suggested afresh. An encoder from a folder remains the user's choice."""
    text = settings.text
    is_own = text.tokeniser and not text.tokeniser.startswith(HUB) and text.unit == "word"
    encoder = text.tokeniser if is_own else text.encoder
    return settings.replace(text=text.replace(tokeniser="", encoder=encoder))


def encoder_or(
    otherwise: Callable[[], Project], settings: DataSettings, dataset: Dataset
) -> Project:
    """`dataset` is read with a vocabulary of its own."""
    wish, prose = settings.text.encoder, dataset.kind.suggest(dataset).prose
    if wish not in ("auto", "none"):
        if not prose:
            raise UserError("A pretrained text encoder needs texts that are read by word.")
        return _on_encoder(encoder_named(wish), prose, settings)
    if wish == "none" or not (prose and prose.language and isinstance(settings.origin, FileOrigin)):
        return otherwise()
    name, most = _CHOICES[prose.language]
    if prose.words > most:
        why = f"A pretrained encoder (text.encoder={name}) would take long over so many words."
        return with_remark(f"This is {_FROM_SCRATCH}. {why}", otherwise())
    try:
        locate_weights(PRETRAINED[name].start_from, f"Without them you get {_FROM_SCRATCH}.")
    except UserError as error:
        return with_remark(f"This is {_FROM_SCRATCH}. {error}", otherwise())
    return _on_encoder(PRETRAINED[name].start_from, prose, settings)


def _on_encoder(encoder: str, prose: Prose, settings: DataSettings) -> Project:
    from layerloom.data.loading import load_dataset  # The window opens without DuckDB.

    # A folder is kept as the tokeniser alone, since that path moves with the project.
    wish = settings.text.encoder if encoder.startswith(HUB) else "auto"
    settings = settings.replace(text=settings.text.replace(tokeniser=encoder, encoder=wish))
    dataset = load_dataset(settings)
    project = encoder_network(encoder, prose.head, prose.recipe, prose.layers_kept)
    remark = f"{project.title}, frozen, with a new head that learns your target."
    return with_remark(remark, with_data(project, pinned(settings, dataset), dataset.schema))
