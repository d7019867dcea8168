"""The networks that are suggested for columns of text."""

import numpy as np

from layerloom.data.dataset import Dataset
from layerloom.data.suggestions import Part, Prose, Suggestion, recipe_for
from layerloom.project.recipe import Recipe
from layerloom.runtime.kinds.text.encoders import TextEncoder

_ANSWER: list[Part] = [("linear", {"units": "auto"}), ("output", {"smoothing": 0.05})]
_HIDDEN: list[Part] = [("linear", {"units": 512}), "relu", ("dropout", {"rate": 0.3})]
# What follows a pretrained encoder.
HEAD: list[Part] = ["global_pool", *_HIDDEN, *_ANSWER]
HEAD_RECIPE = Recipe(epochs=30, batch_size=64, learning_rate=0.005, weight_decay=0.05)


def network_for_texts(dataset: Dataset) -> Suggestion:
    recipe = recipe_for(dataset, 2000, (10, 60), (16, 256), learning_rate=0.005, weight_decay=0.05)
    prose = prose_in(dataset, HEAD, recipe)
    has_others = dataset.encoding.input_count > 1
    if not (prose and prose.language):
        # Other columns join at the first Linear, and could only add up if that were the last.
        before_head = ("linear", "relu") if has_others else ()
        return Suggestion("text-lstm", before_head=before_head, prose=prose)
    # On a few thousand texts, which words occur says more than an LSTM can learn from their order.
    words: list[Part] = [
        ("embedding", {"features": 256, "spread": 0.1}),
        ("global_pool", {"summary": "max"}),
        ("dropout", {"rate": 0.5}),
    ]
    parts = [*words, *(_HIDDEN if has_others else []), *_ANSWER]
    recipe = recipe_for(dataset, 1200, (8, 40), (16, 256), learning_rate=0.01, weight_decay=0.05)
    return Suggestion(parts=parts, recipe=recipe, prose=prose)


def prose_in(dataset: Dataset, head: list[Part], recipe: Recipe) -> Prose | None:
    """If the first input is read by word."""
    first = dataset.encoding.inputs[0]
    texts = (each for each in dataset.schema.fields if each.padded and not each.steps_of)
    if not (isinstance(first, TextEncoder) and first.unit == "word"):
        return None
    words = sum(int(np.count_nonzero(dataset.fields[each.name])) for each in texts)
    return Prose(first.language, words, head, recipe)
