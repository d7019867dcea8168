"""Choose the rate and the length of the windows from the files' headers."""

import math
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np

from layerloom.data.advice.notes import Guess, answer
from layerloom.data.dataset import ColumnReading
from layerloom.data.kinds.sound.finding import FoundSounds
from layerloom.project.data_settings import SoundOptions
from layerloom.runtime.base.errors import Caution
from layerloom.runtime.kinds.sound.clips import Clips
from layerloom.runtime.kinds.sound.decoding import Header, header_of
from layerloom.runtime.kinds.sound.encoders import SoundEncoder
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.model.source import Array

_MEASURED = 2000  # files, evenly spaced
_HIGHEST_RATE, _LOWEST_RATE = 22_050, 1000
_SHORTEST, _LONGEST, _LONGEST_SPEECH = 0.1, 5.0, 30.0  # seconds
_TELLING = 0.25  # the share of the variance that a target explains
_MOST_FORMS, _FEWEST_OF_FORM = 5, 5


def fitted_clips(
    sounds: FoundSounds,
    targets: list[ColumnReading],
    options: SoundOptions,
    cache: Path | None,
    *,
    whole: bool,
) -> tuple[SoundEncoder, Clips]:
    """With `whole`, a clip should fit in one window."""
    table, told = sounds.table, len(sounds.table.notes)
    tried = range(0, table.count, 1 if whole else 1 + table.count // _MEASURED)
    headers = {row: each for row in tried if (each := header_of(sounds.root / sounds.files[row]))}
    while True:
        sound, windows_in_clip = _fit(table, headers, targets, options, whole)
        clips = Clips(
            table, sounds.root, sounds.files, sounds.names, sound.form, cache, windows_in_clip
        )
        # Only decoding shows which files are silent or cut short, and those should have no say.
        if not (unusable := headers.keys() & clips.unusable):
            table.notes += _telling_formats(sounds, headers, targets)
            return sound, clips
        headers = {row: each for row, each in headers.items() if row not in unusable}
        del table.notes[told:]


def _fit(
    table: Table,
    headers: dict[int, Header],
    targets: list[ColumnReading],
    options: SoundOptions,
    whole: bool,
) -> tuple[SoundEncoder, float]:
    """The encoder, and about how many windows a clip gives."""
    # If no file can be read, decoding says why.
    rates, lengths = np.array([e[:2] for e in headers.values()] or [(_HIGHEST_RATE, _SHORTEST)]).T
    rate = _rate(table, rates, options)
    if whole:
        longest = min(lengths.max() + 0.01, 2 * np.quantile(lengths, 0.95), _LONGEST_SPEECH)
        seconds = math.ceil(10 * longest) / 10 if options.length == "auto" else options.length
    else:
        rows, logs = np.array([*headers] or [0]), np.log(lengths)
        telling = [e.name for e in targets if _explained(table, e, rows, logs) > _TELLING]
        seconds = _seconds(table, lengths, telling, options)
    encoder = SoundEncoder(rate, round(seconds * rate), repeats=not whole)
    return encoder, float(np.ceil(lengths / seconds).mean())


def _rate(table: Table, rates: Array, options: SoundOptions) -> int:
    """The lowest that is common, or the highest pitches would tell which files had more."""
    lowest = int(np.quantile(rates, 0.02, method="lower"))
    rate = min(max(lowest, _LOWEST_RATE), _HIGHEST_RATE) if options.rate == "auto" else options.rate
    text = f"Resampled to {rate:,} Hz, which keeps pitches up to {rate // 2:,} Hz."
    if options.rate == "auto" and lowest > rate:
        table.notes.append(Guess(text, answer(f"Keep {lowest:,} Hz", f"sound.rate={lowest}")))
    elif (rates != rate).any():
        table.notes.append(text)
    return rate


def _seconds(table: Table, lengths: Array, telling: list[str], options: SoundOptions) -> float:
    """Most clips fit in one window. But if length tells a target, none should need filling."""
    usual = min(max(math.ceil(np.quantile(lengths, 0.99) * 100 - 1e-6) / 100, _SHORTEST), _LONGEST)
    short = max(math.floor(np.quantile(lengths, 0.02) * 100 + 1e-6) / 100, _SHORTEST)
    seconds = usual if options.length == "auto" else options.length
    if not telling or seconds <= short:
        return seconds
    text = f"The clips' lengths differ with {telling[0]!r}"
    if options.length != "auto":
        text += f", and the network may learn where a clip shorter than {seconds:g} s repeats."
        table.notes.append(Caution(text))
        return seconds
    text += (
        f". So that length cannot give it away, windows are only {short:g} s, like a short clip."
    )
    table.notes.append(Guess(text, answer("Length is a fair clue", f"sound.length={usual:g}")))
    return short


def _telling_formats(
    sounds: FoundSounds, headers: dict[int, Header], targets: list[ColumnReading]
) -> list[str]:
    """Compression and resampling leave traces, which a network hears even in pure noise."""
    rows = np.array([*headers])
    suffixes = [f"{Path(sounds.files[row]).suffix.lower()} files" for row in headers]
    rates = [f"files at {each.rate:,} Hz" for each in headers.values()]
    depths = [f"files in {each.samples}" for each in headers.values()]
    for forms, target in product((suffixes, rates, depths), targets):
        for form, count in Counter(forms).most_common(_MOST_FORMS):
            is_common = min(count, len(forms) - count) >= _FEWEST_OF_FORM
            has_form = (np.array(forms) == form).astype(float)
            if is_common and _explained(sounds.table, target, rows, has_form) > _TELLING:
                text = (
                    f"The {form} go with {target.name!r}, so the network may learn how a clip was "
                    "saved and not what it holds. Take each class from the same sources."
                )
                return [Caution(text)]
    return []


def _explained(table: Table, target: ColumnReading, rows: Array, trait: Array) -> float:
    """The share of the variance in a trait of the clips that lies between the target's values."""
    if target.role == "number":
        values = np.nan_to_num(table.numbers(target.name).values[rows])
        codes = np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)
    else:
        codes = table.labels(target.name).codes[rows]
    _, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    if len(sizes) == len(rows) or np.ptp(trait) < 1e-6:
        return 0.0
    within = np.square(trait - (np.bincount(codes, trait) / sizes)[codes]).sum()
    return float(1 - within / (len(rows) - len(sizes)) / trait.var(ddof=1))
