"""What a step of each side is, and the tokens that the training pairs have."""

from collections import Counter
from dataclasses import asdict

import numpy as np

from layerloom.data.advice.notes import Guess, answer
from layerloom.data.kinds.text.fitting import common_tokens, fit_tokens, least_samples
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.kinds.text.tokens import tokenise
from layerloom.runtime.kinds.translation.encoders import (
    OriginalEncoder,
    SoFarEncoder,
    TranslationEncoder,
    target_tokens,
)
from layerloom.runtime.model.source import Array

_UNITS = ("character", "word", "symbol")
_MOST_SYMBOLS, _SYMBOL_LETTERS, _FEWEST_WORDS, _RARE = 200, 3, 3, 3
_RARE_SYMBOLS, _RARE_WORDS = 0.01, 0.2  # the shares of the text that may be unknown


def fit_original(table: Table, name: str, rows: Array, settings: DataSettings) -> OriginalEncoder:
    texts, unit = _texts_and_unit(table, name, rows, settings, "source_unit")
    length = _length([len(tokenise(each, unit)) for each in texts], settings)
    options = settings.text.replace(unit=unit, length=length, tokeniser="")
    fitted = fit_tokens(name, texts, options, least_samples(rows, settings.text))
    return OriginalEncoder(**asdict(fitted))


def fit_translation(
    table: Table, name: str, rows: Array, settings: DataSettings
) -> tuple[SoFarEncoder, TranslationEncoder]:
    written, unit = _texts_and_unit(table, name, rows, settings, "target_unit")
    texts = [target_tokens(each, unit) for each in written]
    least = 1 if unit == "character" else least_samples(rows, settings.text)
    fitted = name, _length(list(map(len, texts)), settings) + 1, unit, common_tokens(texts, least)
    return SoFarEncoder(*fitted), TranslationEncoder(*fitted, beam=settings.translation.beam)


def _texts_and_unit(
    table: Table, name: str, rows: Array, settings: DataSettings, option: str
) -> tuple[list[str], str]:
    texts = table.cells(name).written.take(rows).texts()
    if (unit := getattr(settings.translation, option)) == "auto":
        unit = _likely_unit(texts)
        others = (answer(u, f"translation.{option}={u}") for u in _UNITS if u != unit)
        table.notes.append(Guess(f"{name!r} is read by {unit}.", *others))
    return texts, unit


def _likely_unit(texts: list[str]) -> str:
    """The largest that leaves little unknown."""
    symbols = Counter(each for text in texts for each in text.split())
    words = Counter(each for text in texts for each in tokenise(text, "word"))
    if symbols.total() < 1.5 * len(texts):
        return "character"
    are_short = sum(map(len, symbols.elements())) <= _SYMBOL_LETTERS * symbols.total()
    if are_short and len(symbols) <= _MOST_SYMBOLS and _rare_share(symbols) <= _RARE_SYMBOLS:
        return "symbol"
    numbers = sum(count for word, count in words.items() if word.isdigit())
    is_prose = symbols.total() >= _FEWEST_WORDS * len(texts) and numbers < words.total() / 10
    return "word" if is_prose and _rare_share(words) <= _RARE_WORDS else "character"


def _rare_share(counts: Counter[str]) -> float:
    return sum(each for each in counts.values() if each < _RARE) / counts.total()


def _length(lengths: list[int], settings: DataSettings) -> int:
    """All steps are paid for in every sample, so a few long texts are cut."""
    if settings.translation.length != "auto":
        return settings.translation.length
    usual = int(np.quantile(lengths, 0.995))
    return max(1, max(lengths) if max(lengths) <= 1.25 * usual else usual)
