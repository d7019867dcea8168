"""Drawing the next character of a text, again and again. It needs no torch."""

from collections.abc import Callable, Iterator

import numpy as np

from ...model.source import Array

USUAL_TEMPERATURE = 0.8


def following(
    window: Array,
    predict: Callable[[Array], Array],
    random: np.random.Generator,
    temperature: float,
) -> Iterator[int]:
    """The number of each next character. At a temperature of 0, always the likeliest."""
    while True:
        shares = predict(window[None])[0, :, -1].astype(float)
        shares = shares / shares.max()
        shares = shares ** (1 / temperature) if temperature else (shares == 1).astype(float)
        yield (chosen := int(random.choice(len(shares), p=shares / shares.sum())))
        window = np.append(window[1:], chosen).astype(window.dtype)
