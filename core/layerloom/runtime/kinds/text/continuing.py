"""Drawing the next character of a text, again and again. It needs no torch."""

from collections.abc import Callable, Iterator

import numpy as np

from ...model.source import Array

USUAL_TEMPERATURE = 0.8


def following(
    window: Array,
    length: int,
    predict: Callable[[Array], Array],
    random: np.random.Generator,
    temperature: float,
) -> Iterator[int]:
    """The number of each next character. At a temperature of 0, always the likeliest.

    `window` is the start, and the network takes `length` characters.
    """
    while True:
        # No step sees a later one, so it does not matter what fills the end.
        filled = np.pad(window, (0, length - len(window)))
        shares = predict(filled[None])[0, :, len(window) - 1].astype(float)
        shares = shares / shares.max()
        shares = shares ** (1 / temperature) if temperature else (shares == 1).astype(float)
        yield (chosen := int(random.choice(len(shares), p=shares / shares.sum())))
        window = np.append(window, chosen)[-length:].astype(window.dtype)
