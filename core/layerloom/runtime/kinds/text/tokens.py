"""Text as tokens: a column of a table, or a plain file read character by character."""

import re
from pathlib import Path

import numpy as np

from ...base.errors import UserError
from ...model.source import Array, Source

PADDING, UNKNOWN, FIRST_TOKEN = range(3)

# Thai, Lao, Japanese and Chinese have no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# Accents and vowel signs, which Python does not count as parts of a word.
_SIGNS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0981-\u0df3"
_WORD = re.compile(rf"(?:[^\W{_UNSPACED}]|[{_SIGNS}])+|\S")


def tokenise(text: str, unit: str) -> list[str]:
    if unit == "character":
        return list(text)
    # Numbers of equal length are one word, since few recur exactly.
    return _WORD.findall(re.sub(r"\d", "0", text.casefold()))


def word_count(text: str) -> float:
    return text.count(" ") + 1 + len(re.findall(f"[{_UNSPACED}]", text)) / 2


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
