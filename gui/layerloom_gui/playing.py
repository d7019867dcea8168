"""Plays one sound at a time."""

import atexit
from collections.abc import Generator
from typing import Any

import numpy as np
from PySide6.QtCore import QTimer

from layerloom.figures.kinds import Sound
from layerloom.runtime.model.source import Array

NO_DEVICE = "This computer has no audio device, so the sound cannot be played."
_PEAK = 0.5  # Every sound is played this loud.
_AFTERMATH = 500  # milliseconds, for the device to play what it was given

_device: Any = None


def play(sound: Sound) -> str:
    """Stops any other. Gives why it cannot be played, if it cannot."""
    import miniaudio

    global _device
    stop()
    try:
        device = miniaudio.PlaybackDevice(
            miniaudio.SampleFormat.FLOAT32, 1, sound.rate, backends=_backends()
        )
        samples = sound.samples * (_PEAK / (np.abs(sound.samples).max() or 1))
        next(stream := _stream(samples.astype(np.float32)))
        device.start(stream)
    except miniaudio.MiniaudioError:
        return NO_DEVICE
    _device = device
    QTimer.singleShot(round(1000 * sound.seconds) + _AFTERMATH, lambda: _end(device))
    return ""


@atexit.register
def stop() -> None:
    global _device
    device, _device = _device, None
    if device:
        device.close()


def _end(device: object) -> None:
    if device is _device:
        stop()


def _backends() -> list[Any]:
    """Left to itself, miniaudio would fall back on one that plays to nowhere."""
    import miniaudio

    unheard = miniaudio.Backend.NULL, miniaudio.Backend.CUSTOM
    return [each for each in miniaudio.Backend if each not in unheard]


def _stream(samples: Array) -> Generator[bytes, int, None]:
    """The device's thread sends how many samples it wants. After the end they are silence."""
    start, count = 0, (yield b"")
    while True:
        part, start = samples[start : start + count], start + count
        count = yield np.pad(part, (0, count - len(part))).tobytes()
