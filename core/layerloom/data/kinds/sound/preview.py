"""Sounds as people see and hear them, and as a linear model reads them."""

import numpy as np

from layerloom.data.dataset import Dataset
from layerloom.data.kinds.base import Augment, Thumbnail
from layerloom.figures import sounds
from layerloom.figures.kinds import Axis, Chart, Figure, Series, Sound
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.kinds.sound.clips import Clips
from layerloom.runtime.kinds.sound.encoders import TranscriptEncoder
from layerloom.runtime.model.signature import Terminal
from layerloom.runtime.model.source import Array

_CLIPS, _MOST_CURVES = 48, 8
_MOMENTS, _BANDS = 100, 32


def sounds_of(dataset: Dataset, rows: list[int]) -> list[Sound]:
    field = dataset.schema.fields[0]
    return [Sound(np.array(dataset.fields[field.name][row, 0]), field.rate) for row in rows]


def thumbnails(dataset: Dataset, augment: Augment) -> tuple[list[Thumbnail], str]:
    rows, names = epoch_order(dataset.splits.train, 0, 0)[:_CLIPS].tolist(), dataset.sample_names
    versions = {"Play": (heard := sounds_of(dataset, rows))}
    if dataset.encoding.augmentation:
        varied = augment(np.stack([each.samples[None] for each in heard]))
        versions["Play augmented"] = [Sound(each[0], heard[0].rate) for each in varied]
    made = [
        Thumbnail(
            sounds.small_picture(heard[place]).values,
            dataset.class_name(row) or _transcript(dataset, row),
            names[row] if names else "",
            {title: each[place] for title, each in versions.items()},
        )
        for place, row in enumerate(rows)
    ]
    repeats = getattr(dataset.encoding.inputs[0], "repeats", False)
    return made, "As the network hears them: short clips repeat." if repeats else "Training clips."


def heard_figures(clips: Clips, rows: Array, output: Terminal, values: Array) -> list[Figure]:
    """If the rows are of one clip: how it looks, and for a long one what was heard when."""
    if np.ptp(clips.owners[rows]):
        return []
    sound = Sound(clips.whole(clips.owners[rows[0]]), clips.form.rate)
    figures: list[Figure] = [sounds.waveform(sound, "Waveform")]
    figures.append(sounds.spectrogram(sound, "Spectrogram"))
    names = output.classes or output.label_names
    if not (names and rows[1:].size):
        return figures
    middles = clips.spans()[rows].mean(axis=1)
    likeliest = np.sort(np.argsort(-values.max(axis=0))[:_MOST_CURVES]).tolist()
    curves = [Series(names[n], middles, values[:, n], "marked", n) for n in likeliest]
    x, y = Axis("seconds", limits=(0, sound.seconds)), Axis("probability", limits=(-0.02, 1.02))
    return [Chart("Over time", "", x, y, curves), *figures]


def band_levels(windows: Array, rate: int) -> Array:
    """For each window, the mean and the spread over time of the log power in some bands."""
    rows = []
    for window in windows:
        power = sounds.powers(Sound(window[0], rate), _MOMENTS)
        starts = np.unique(np.geomspace(1, len(power), _BANDS, endpoint=False).astype(int))
        levels = np.log(np.add.reduceat(power, starts) + 1e-8)
        rows.append(np.append(levels.mean(axis=1), levels.std(axis=1)))
    return np.array(rows)


def _transcript(dataset: Dataset, row: int) -> str:
    for name, encoder in dataset.encoding.fields.items():
        if isinstance(encoder, TranscriptEncoder):
            return encoder.spelled(dataset.fields[name][row][None])[0]
    return ""
