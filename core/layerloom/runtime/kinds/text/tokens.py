"""Text as words or characters."""

import re

import numpy as np

from ...model.source import Array

PADDING, UNKNOWN, FIRST_TOKEN = range(3)

# Thai, Lao, Japanese and Chinese have no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# Accents and vowel signs, which Python does not count as parts of a word.
_SIGNS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0981-\u0df3"
_DIGIT = re.compile(r"\d")
LETTERS = rf"(?:[^\W{_UNSPACED}]|[{_SIGNS}])+"
WORD = re.compile(rf"{LETTERS}|\S")


def tokenise(text: str, unit: str) -> list[str]:
    if unit == "character":
        return list(text)
    if unit == "symbol":
        return text.split()
    text = text.casefold()
    # Some scripts' own digits would otherwise be words of one character.
    return [text[slice(*word.span())] for word in WORD.finditer(without_digits(text))]


def without_digits(word: str) -> str:
    """What stands for a number too rare to learn: all those of its length are one word."""
    return _DIGIT.sub("0", word)


def without_padding(tokens: Array) -> Array:
    """Cut to the longest of the texts, which changes nothing but the time that they take."""
    return np.ascontiguousarray(tokens[:, : max(1, (tokens != PADDING).sum(1).max())])


def word_count(text: str) -> float:
    return text.count(" ") + 1 + len(re.findall(f"[{_UNSPACED}]", text)) / 2
