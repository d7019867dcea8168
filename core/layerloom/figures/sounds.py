"""A sound as figures: its waveform, its spectrogram, and both as one small picture."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from layerloom.figures.kinds import Axis, Chart, Picture, Series, Sound
from layerloom.figures.pixels import paint
from layerloom.runtime.model.source import Array

_FRAME = 0.032  # seconds
_DECIBELS = 70  # below the loudest, at which the colours end
_COLUMNS = 600
_SMALL_WIDTH, _WAVE_HEIGHT, _SPECTRUM_HEIGHT = 96, 16, 32
_PAPER, _INK = (32, 34, 40), (140, 190, 255)


def waveform(sound: Sound, title: str, caption: str = "") -> Chart:
    low, high = _envelope(sound.samples, min(_COLUMNS, len(sound.samples)))
    times, peak = np.linspace(0, sound.seconds, len(low)), float(np.abs(sound.samples).max()) or 1
    strokes = Series("", times.repeat(2), np.column_stack([low, high]).ravel(), legend="")
    x, y = Axis("seconds", limits=(0, sound.seconds)), Axis("amplitude", limits=(-peak, peak))
    return Chart(title, caption, x, y, [strokes], sound=sound)


def spectrogram(sound: Sound, title: str) -> Chart:
    x, y = Axis("seconds", limits=(0, sound.seconds)), Axis("kHz", limits=(0, sound.rate / 2000))
    return Chart(title, "", x, y, heat=_heat(powers(sound, _COLUMNS)), sound=sound)


def small_picture(sound: Sound) -> Picture:
    """The waveform above the spectrogram."""
    low, high = _envelope(sound.samples / (np.abs(sound.samples).max() or 1), _SMALL_WIDTH)
    levels, half = np.linspace(1, -1, _WAVE_HEIGHT)[:, None], 1 / (_WAVE_HEIGHT - 1) + 1e-6
    wave = np.where(((low - half <= levels) & (levels <= high + half))[..., None], _INK, _PAPER)
    bins = powers(sound, _SMALL_WIDTH)
    bands = np.maximum.reduceat(bins, np.arange(_SPECTRUM_HEIGHT) * len(bins) // _SPECTRUM_HEIGHT)
    pixels = np.vstack([wave, paint(_heat(bands[::-1]))[..., :3]]).astype(np.uint8)
    return Picture(pixels, "image", (0, 255), sound=sound)


def powers(sound: Sound, moments: int) -> Array:
    """Pitches × evenly spaced moments, from 0 Hz to half the rate."""
    size = 2 ** round(np.log2(max(64, _FRAME * sound.rate)))
    frames = sliding_window_view(np.pad(sound.samples, size // 2), size)
    chosen = frames[np.linspace(0, len(frames) - 1, moments).astype(int)]
    return np.asarray(np.abs(np.fft.rfft(chosen * np.hanning(size))).T ** 2)


def _heat(power: Array) -> Picture:
    decibels = 10 * np.log10(power / (power.max() or 1) + 1e-12)
    return Picture(decibels.clip(-_DECIBELS), limits=(-_DECIBELS, 0), label="dB")


def _envelope(samples: Array, columns: int) -> tuple[Array, Array]:
    starts = np.arange(columns) * len(samples) // columns
    return np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
