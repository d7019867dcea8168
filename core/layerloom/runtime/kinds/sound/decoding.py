"""From a sound file to one channel of samples at a given rate, and from those to windows."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...model.source import Array

if TYPE_CHECKING:
    from soundfile import SoundFile

SOUND_SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au")

_SILENCE = 2.5 / 2**15  # from the lowest sample to the highest, which allows for dither
_SHORTEST, _FADE = 0.02, 0.02  # seconds
_BLOCK = 2**18  # frames
_LEAST_READ = 0.95  # of the frames that a header promises. For an MP3 it may be an estimate.
# libsndfile reads what there is of a file that ends early, and tells only its log.
_DATA_SIZES = re.compile(r"(?m)^\s*(?:data|SSND|Data Size)\s*: (\d+) \(should be (\d+)\)")
_NO_OGG_END = re.compile(r"lacks an end-of-stream|without an End-Of-Stream")
_UNSTATED_SIZE = 2**31 - 2**16  # A recorder that writes to a pipe puts this or more.


class Unusable(Exception):
    """Its message says why, as in "it is silent"."""


@dataclass(frozen=True)
class SoundForm:
    rate: int  # samples a second
    samples: int  # in a window
    # A short clip is repeated to fill its window, since silence would show how long it was.
    # Speech that is to be transcribed must be heard once, so there silence follows.
    repeats: bool = True


def read_windows(path: Path, form: SoundForm) -> Array | str:
    """Windows × 1 × samples, or why the file gives none."""
    try:
        clip = read_clip(path, form.rate)
    except Unusable as error:
        return str(error)
    starts = window_starts(len(clip), form)
    return np.stack([_filled(clip[each : each + form.samples], form) for each in starts])[:, None]


def window_starts(length: int, form: SoundForm) -> Array:
    """They follow each other. Unless silence may follow it, the last ends with the clip."""
    starts = np.arange(0, length, form.samples)
    return np.minimum(starts, max(0, length - form.samples)) if form.repeats else starts


def read_clip(path: Path, rate: int) -> Array:
    """The mean of the channels, as float32 from -1 to 1."""
    import soundfile

    try:
        if not path.stat().st_size:
            raise Unusable("it is empty")
        file = _opened(path)
    except OSError as error:
        raise Unusable(error.strerror or "it cannot be opened") from error
    except soundfile.SoundFileError as error:
        raise Unusable("it is damaged, or is not a sound file") from error
    with file:
        try:
            clip = _resampled(file, rate)
        except soundfile.SoundFileError as error:
            raise Unusable("it is cut short or damaged") from error
    if len(clip) < _SHORTEST * rate:
        raise Unusable("it is too short to hear" if len(clip) else "it is empty")
    if not np.isfinite(clip).all():
        raise Unusable("it holds values that are not numbers")
    if is_silent(clip):
        raise Unusable("it is silent")
    return clip


def is_silent(samples: Array) -> bool:
    return bool(np.ptp(samples) <= _SILENCE)


class Header(NamedTuple):
    rate: int
    seconds: float
    samples: str  # how they are stored, such as "Unsigned 8 bit PCM"


def header_of(path: Path) -> Header | None:
    import soundfile

    try:
        with _opened(path) as file:
            header = Header(file.samplerate, file.frames / file.samplerate, file.subtype_info)
            return header if 0 < file.frames < 2**62 else None
    except (OSError, soundfile.SoundFileError):
        return None


def _opened(path: Path) -> "SoundFile":
    import soundfile

    # As bytes, a name need not be valid UTF-8.
    return soundfile.SoundFile(str(path) if os.name == "nt" else os.fsencode(path))


def _resampled(file: "SoundFile", rate: int) -> Array:
    """A block at a time, so that a long recording is never held with all its channels."""
    import soxr

    sizes = [(int(stated), int(found)) for stated, found in _DATA_SIZES.findall(file.extra_info)]
    if any(found + 1 < stated < _UNSTATED_SIZE for stated, found in sizes):
        raise Unusable("it is cut short")
    stream = soxr.ResampleStream(file.samplerate, rate, 1) if file.samplerate != rate else None
    parts, frames, is_last = [], 0, False
    while not is_last:
        block = file.read(_BLOCK, "float32", always_2d=True).mean(axis=1)
        frames, is_last = frames + len(block), len(block) < _BLOCK
        parts.append(stream.resample_chunk(block, last=is_last) if stream else block)
    if frames < _LEAST_READ * file.frames or _NO_OGG_END.search(file.extra_info):
        raise Unusable("it is cut short")
    return np.concatenate(parts)


def _filled(clip: Array, form: SoundForm) -> Array:
    if len(clip) == form.samples or not form.repeats:
        return np.pad(clip, (0, form.samples - len(clip)))
    # Each repeat fades into the next at constant power, since a click would mark the clip's end.
    fade = min(round(_FADE * form.rate), len(clip) // 4)
    angles, offset = np.linspace(0, np.pi / 2, fade, dtype=np.float32), clip.mean()
    seam = (clip[-fade:] - offset) * np.cos(angles) + (clip[:fade] - offset) * np.sin(angles)
    repeats = np.resize(np.append(seam + offset, clip[fade:-fade]), form.samples)
    return np.append(clip[:-fade], repeats)[: form.samples]
