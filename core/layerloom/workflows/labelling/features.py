"""Each image's features from frozen DINOv2, kept in the cache by its pixels."""

import hashlib
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch

from layerloom.data.caches import cache_folder
from layerloom.data.dataset import Dataset
from layerloom.data.loading import load_dataset
from layerloom.data.pretrained import locate_weights
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.files import replacing
from layerloom.runtime.base.progress import report
from layerloom.runtime.model.source import Array
from layerloom.training.fast.kernels import for_predicting
from layerloom.training.network import build_network
from layerloom.workflows.labelling.suggestions import normalised
from layerloom.workflows.photos import side_for
from layerloom.workflows.pretrained import pretrained_network

_NETWORK, _NODE = "dinov2", "features"
_PIXELS_TOGETHER = 200_000


@torch.no_grad()
def frozen_features(settings: DataSettings, dataset: Dataset) -> Array:
    """Ready for `suggest`. If this is cancelled, what has been worked out is kept."""
    project = pretrained_network(_NETWORK)
    locate_weights(project.start_from, "Without them there are no suggestions.")
    side = side_for(project, len(dataset.sample_names or ()), dataset.facts.side)
    options = settings.images.replace(size=(side, side))
    if getattr(dataset.encoding.inputs[0], "depth", 8) > 8 and options.intensity == "as stored":
        options = options.replace(intensity="clip 1%")  # The network expects the full range.
    sized = load_dataset(settings.replace(images=options))
    images = sized.fields[sized.schema.fields[0].name]
    channels = np.arange(3) % images.shape[1]
    digests = [hashlib.sha1(np.ascontiguousarray(each).data).hexdigest() for each in images]
    key = hashlib.sha1(f"{_NETWORK} {side} {settings.origin}".encode(errors="replace")).hexdigest()
    known = _stored(path := cache_folder("images") / key[:24] / "features.npz")
    if lacking := [row for row, each in enumerate(digests) if each not in known]:
        image = project.data_schema.fields[0].replace(shape=(3, side, side))
        network = build_network(project.replace(data_schema=project.data_schema.with_field(image)))
        network.module.eval()
        together = max(1, _PIXELS_TOGETHER // side**2)
        try:
            for start in range(0, len(lacking), together):
                report("Looking at the images", start / len(lacking))
                rows = lacking[start : start + together]
                pixels = torch.from_numpy(images[rows][:, channels])
                with for_predicting(network.analysis.multiply_adds):
                    found = network.tap([pixels])[_NODE].numpy()
                known |= zip((digests[row] for row in rows), found, strict=True)
        finally:
            _store(path, {each: known[each] for each in digests if each in known})
    return normalised(np.stack([known[each] for each in digests]))


def _stored(path: Path) -> dict[str, Array]:
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), np.load(path) as stored:
        return dict(zip(stored["digests"].tolist(), stored["features"], strict=True))
    return {}


def _store(path: Path, known: dict[str, Array]) -> None:
    with suppress(OSError), replacing(path) as draft:  # A full disk costs only the time.
        np.savez(draft, digests=np.array(list(known)), features=np.array(list(known.values())))
