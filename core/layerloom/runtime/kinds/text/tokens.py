"""Text as words or characters."""

import re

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
