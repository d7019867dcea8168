"""Random changes to a batch of training sounds. NumPy draws them, so torch's seed is free."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ...model.calling import Batch
from ...model.signature import Signature
from ...model.source import Array

_OCTAVES = 6  # A band is masked within so many below the highest pitch.


def augment(
    batch: Batch, signature: Signature, settings: Mapping[str, Any], seeds: Sequence[int]
) -> Batch:
    random, varied = np.random.default_rng([*seeds, 1]), dict(batch)
    keeps_order = any(each.holds == "transcript" for each in signature.outputs)
    for name in (each.name for each in signature.inputs if each.holds == "sound"):
        sounds = batch[name][:, 0]
        if settings["shift"]:
            sounds = _shifted(sounds, settings["shift"], keeps_order, random)
        if settings["bands"]:
            sounds = _without_band(sounds, settings["bands"], random)
        if settings["noise"]:
            sounds = _noisy(sounds, settings["noise"], random)
        decibels = settings["gain"] * random.uniform(-1, 1, (len(sounds), 1))
        varied[name] = (sounds * _beside(sounds, 10 ** (decibels / 20)))[:, None]
    return varied


def _shifted(sounds: Tensor, share: float, keeps_order: bool, random: Generator) -> Tensor:
    """What leaves at one end comes in at the other. With `keeps_order`, only silence may."""
    count, length = sounds.shape
    if keeps_order:
        silence = (sounds != 0).flip(1).byte().argmax(1).cpu().numpy()
        shifts = random.random(count) * np.minimum(share * length, silence)
    else:
        shifts = random.uniform(-share, share, count) * length
    return torch.stack([each.roll(int(by)) for each, by in zip(sounds, shifts, strict=True)])


def _without_band(sounds: Tensor, share: float, random: Generator) -> Tensor:
    """Each loses one band, of up to this share of the octaves."""
    spectra = torch.fft.rfft(sounds)
    widths = random.uniform(0, share * _OCTAVES, (len(sounds), 1))
    tops = -random.uniform(0, _OCTAVES - widths)
    places = torch.linspace(0, 1, spectra.shape[1], device=sounds.device)
    is_kept = (places > _beside(sounds, 2**tops)) | (places < _beside(sounds, 2 ** (tops - widths)))
    filtered: Tensor = torch.fft.irfft(spectra * is_kept, sounds.shape[1])
    return filtered * (sounds != 0)  # Silence stays silent.


def _noisy(sounds: Tensor, most: float, random: Generator) -> Tensor:
    """Half of them stay clean."""
    levels = most * random.uniform(-1, 1, (len(sounds), 1)).clip(0)
    noise = _beside(sounds, random.standard_normal(tuple(sounds.shape), np.float32))
    return sounds + noise * (_beside(sounds, levels) * sounds.std(1, keepdim=True))


def _beside(sounds: Tensor, values: Array) -> Tensor:
    return torch.from_numpy(np.asarray(values, np.float32)).to(sounds.device)
