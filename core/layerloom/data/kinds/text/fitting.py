"""A text column's vocabulary, from the training rows."""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np

from layerloom.data.kinds.table.roles import holds_sequences
from layerloom.data.kinds.text.pretrained import EncoderFolder, language_of
from layerloom.project.data_settings import TextOptions
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.kinds.text.encoders import TextEncoder, TokenEncoder
from layerloom.runtime.kinds.text.tokens import tokenise, without_digits
from layerloom.runtime.model.source import Array

_MOST_TOKENS = 20_000
_MOST_PIECES = 256  # Sentence encoders were trained on no longer texts.
_SAMPLED = 2000  # texts, to tell their language
_TINY = 20  # training samples


def least_samples(rows: Array, options: TextOptions) -> int:
    """A rarer word or value may be somebody's name, and exports carry the vocabulary.

    Leaving it unknown also lets training learn what to do with unknown ones.
    """
    return 1 if options.keep_rare or len(rows) < _TINY else 3


def common_tokens(texts: list[list[str]], least: int) -> list[str]:
    """Those that so many texts have, the commonest first."""
    counts = Counter(token for text in texts for token in text)
    samples = Counter(token for text in texts for token in set(text))
    return [each for each, _ in counts.most_common() if samples[each] >= least][:_MOST_TOKENS]


def fit_text(table: Table, name: str, rows: Array, options: TextOptions) -> TokenEncoder:
    if options.unit == "word" and holds_sequences(table, name):
        table.notes.append(f"{name!r} holds sequences, which are read by character.")
        options = options.replace(unit="character")
    written = [each for each in table.labels(name).take(rows).texts() if each]
    return fit_tokens(name, written, options, least_samples(rows, options))


def fit_tokens(name: str, written: list[str], options: TextOptions, least: int) -> TokenEncoder:
    """A word needs to be in `least` of the texts."""
    if options.tokeniser and options.unit == "word":
        folder = EncoderFolder.of(options.tokeniser)
        encoder = folder.encoder(name)
        lengths = list(map(len, encoder.numbered(written)))
        most = min(_MOST_PIECES, folder.sizes().max_position_embeddings)
        return replace(encoder, length=max(2, _length(lengths, options, most)))
    texts = [tokenise(each, options.unit) for each in written]
    length = _length(list(map(len, texts)), options)
    if options.unit != "word":
        least = 1 if options.unit == "character" else least
        return TextEncoder(name, length, options.unit, common_tokens(texts, least))
    language = language_of([word for text in texts[:: 1 + len(texts) // _SAMPLED] for word in text])
    known = set(common_tokens(texts, least))
    texts = [[each if each in known else without_digits(each) for each in text] for text in texts]
    return TextEncoder(name, length, options.unit, common_tokens(texts, least), language)


def _length(lengths: list[int], options: TextOptions, most: int = sys.maxsize) -> int:
    if options.length != "auto":
        return options.length
    return min(max(1, int(np.quantile(lengths or [1], 0.99))), most)
