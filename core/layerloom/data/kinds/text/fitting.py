"""A text column's vocabulary, from the training rows."""

from collections import Counter

import numpy as np

from layerloom.data.kinds.table.roles import holds_sequences
from layerloom.project.data_settings import TextOptions
from layerloom.runtime.base.errors import counted
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.kinds.text.encoders import TextEncoder
from layerloom.runtime.kinds.text.tokens import tokenise, without_digits
from layerloom.runtime.model.source import Array

_MOST_TOKENS = 20_000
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


def fit_text(table: Table, name: str, rows: Array, options: TextOptions) -> TextEncoder:
    labels = table.labels(name)
    if options.unit == "word" and holds_sequences(table, name):
        table.notes.append(f"{name!r} holds sequences, which are read by character.")
        options = options.replace(unit="character")
    texts = [
        tokenise(labels.values[code], options.unit) for code in labels.codes[rows] if code >= 0
    ]
    least = 1 if options.unit == "character" else least_samples(rows, options)
    vocabulary = common_tokens(texts, least)
    if options.unit == "word":
        known = set(vocabulary)
        texts = [[w if w in known else without_digits(w) for w in text] for text in texts]
        vocabulary = common_tokens(texts, least)
    lengths = np.array([len(text) for text in texts] or [1])
    length = int(np.quantile(lengths, 0.99)) if options.length == "auto" else options.length
    if cut := int((lengths > length).sum()):
        table.notes.append(
            f"{name!r}: {counted(cut, 'training text')} cut to {length} {options.unit}s."
        )
    return TextEncoder(name, options.unit, vocabulary, max(1, length))
