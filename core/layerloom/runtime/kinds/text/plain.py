"""A plain file, read character by character."""

from pathlib import Path

import numpy as np

from ...base.errors import UserError
from ...model.encoding import Targets
from ...model.source import Array, Source


class PlainText(Source):
    """Its count is of characters."""

    def __init__(self, path: Path, text: str, *, prompts: bool) -> None:
        """With `prompts`, each line is a sample to continue."""
        super().__init__(path, len(text))
        if not text:
            raise UserError(f"{path} is empty.")
        self.text, self.prompts = text, prompts

    def characters(self, known: list[str], length: int, shift: int) -> Array:
        """Samples × length indices into `known`, which is sorted, starting `shift` along."""
        text = self.text
        if self.prompts:
            filler = "\n" if "\n" in known else known[0]
            text = (
                "".join(line[-length:].rjust(length, filler) for line in text.splitlines()) + filler
            )
        points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        alphabet = np.array(list(map(ord, known)))
        codes: Array = np.searchsorted(alphabet, points).clip(max=len(known) - 1)
        if (unseen := alphabet[codes] != points).any():
            character = text[int(unseen.argmax())]
            raise UserError(
                f"{self.path} has the character {character!r}, which training never saw."
            )
        count = (len(codes) - 1) // length
        return codes[shift : shift + count * length].reshape(count, length)

    def with_targets(self, targets: Targets) -> tuple[Array, Array, Array]:
        samples = np.arange((self.count - targets.window - targets.horizon) // targets.stride + 1)
        return samples, samples, samples
