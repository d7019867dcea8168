"""Made-up sounds, and made-up speech from a voice that knows five vowels and a hiss."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator

from layerloom.project.data_settings import GeneratedOrigin
from layerloom.runtime.model.source import Array

_RATE = 8000
_FORMANTS = {"a": (800, 1200), "e": (480, 1900), "i": (290, 2400), "o": (480, 850), "u": (300, 700)}
_LETTERS = "aeious"
# Pairs of them have the same letters, so that only the order tells them apart.
_WORDS = ("sai", "sia", "osu", "uso", "eso", "ose")
_SPEAKERS = 10


def write_sounds(origin: GeneratedOrigin, random: Generator, folder: Path) -> Path:
    """A folder for each class."""
    time = np.arange(_RATE // 2) / _RATE
    for number in range(origin.samples):
        name, make = list(_SOUNDS.items())[number % len(_SOUNDS)]
        sound = make(time, random.uniform(400, 1500), random.uniform(6, 12))
        _write(folder / f"data/{name}/{number}.wav", sound, origin, random)
    return folder / "data"


def write_words(origin: GeneratedOrigin, random: Generator, folder: Path) -> Path:
    """The speakers are in the files' names, so that each stays in one part of the split."""
    for number in range(origin.samples):
        word, speaker = _WORDS[number % len(_WORDS)], number // len(_WORDS) % _SPEAKERS
        sound = _spoken(word, speaker, random)
        _write(folder / f"data/{word}/speaker{speaker}_{number}.wav", sound, origin, random)
    return folder / "data"


def write_speech(origin: GeneratedOrigin, random: Generator, folder: Path) -> list[tuple[str, str]]:
    """Gives each file's name and what is said in it."""
    rows = []
    for number in range(origin.samples):
        sizes = random.integers(2, 5, random.integers(1, 3))
        text = " ".join("".join(random.choice([*_LETTERS], each, replace=False)) for each in sizes)
        rows.append((f"{number}.wav", text))
        _write(folder / rows[-1][0], _spoken(text, number % _SPEAKERS, random), origin, random)
    return rows


def _tone(hertz: Array) -> Array:
    tone: Array = np.sin(2 * np.pi * np.cumsum(hertz) / _RATE)
    return tone


# From the time, a pitch and a number of beats a second.
_SOUNDS: dict[str, Callable[[Array, float, float], Array]] = {
    "beeps": lambda time, pitch, beats: _tone(pitch + 0 * time) * (time * beats % 1 < 0.5),
    "rising": lambda time, pitch, beats: _tone(pitch * (1 + time * beats / 2 % 1)),
    "falling": lambda time, pitch, beats: _tone(pitch * (2 - time * beats / 2 % 1)),
    "warble": lambda time, pitch, beats: _tone(pitch * (1 + np.sin(2 * np.pi * beats * time) / 6)),
    "knocks": lambda time, pitch, beats: _tone(pitch + 0 * time) * np.exp(-12 * (time * beats % 1)),
}


def _spoken(text: str, speaker: int, random: Generator) -> Array:
    """A vowel is a buzz with two resonances. Each speaker has a pitch and a size of throat."""
    pitch, size = 100 + 13 * speaker, 0.94 + 0.012 * (speaker * 7 % _SPEAKERS)
    parts = []
    for letter in f" {text} ":
        count = int(_RATE * random.uniform(0.08, 0.13))
        hertz, part = np.fft.rfftfreq(count, 1 / _RATE), np.zeros(count)
        if letter == "s":
            part = np.fft.irfft(np.fft.rfft(random.normal(size=count)) * (hertz > 2800), count)
        elif letter != " ":
            buzz = np.arange(count) * pitch * random.uniform(0.95, 1.05) / _RATE % 1 - 0.5
            peaks = sum(1 / (1 + ((hertz - e * size) / 70) ** 2) for e in _FORMANTS[letter])
            part = np.fft.irfft(np.fft.rfft(buzz) * hertz * peaks, count)
        parts.append(part / (np.abs(part).max() or 1) * np.hanning(count) ** 0.3)
    return np.concatenate(parts)


def _write(path: Path, sound: Array, origin: GeneratedOrigin, random: Generator) -> None:
    import soundfile

    path.parent.mkdir(parents=True, exist_ok=True)
    noisy = sound + random.normal(0, origin.noise / 3, len(sound))
    soundfile.write(path, noisy * random.uniform(0.2, 0.8) / np.abs(noisy).max(), _RATE)
