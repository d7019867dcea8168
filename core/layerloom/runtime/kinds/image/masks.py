"""Images paired with masks that give a class to each pixel."""

import posixpath
import re
from functools import partial
from pathlib import Path

from ...base.errors import Caution, counted, listed
from ...model.reading import Reading
from ...model.source import Array
from .decoding import read_mask, stored_form
from .form import ImageForm
from .sources import ImageFiles

_MASK_WORDS = r"masks?|labels?|seg|segmentations?|annotations?|trimaps?|gt|ground_?truth"
_IMAGE_WORDS = r"images?|imgs?|photos?"
_MASK = re.compile(rf"(^|[/_.-])({_MASK_WORDS})(?=$|[/_.-])", re.IGNORECASE)
_EITHER = re.compile(rf"(^|[/_.-])({_MASK_WORDS}|{_IMAGE_WORDS})(?=$|[/_.-])", re.IGNORECASE)


class ImagesWithMasks(ImageFiles):
    def __init__(self, path: Path, pairs: dict[str, str | None], reading: Reading) -> None:
        super().__init__(path, path, list(pairs), reading)
        shared = posixpath.commonpath(list(map(posixpath.dirname, pairs)))
        self.keys["file"] = [name.removeprefix(f"{shared}/") for name in pairs]
        self._pairs = pairs
        self._masks: dict[ImageForm, Array] = {}

    def masks(self, form: ImageForm) -> Array:
        """N × height × width, holding each pixel's grey value or COLOUR_FLAG + 0xRRGGBB."""
        if form not in self._masks:
            lone = {row: name for row, (name, mask) in enumerate(self._pairs.items()) if not mask}
            if lone:
                self.lost |= dict.fromkeys(lone, "it has no mask")
                names = listed(list(lone.values()), 10)
                self.notes.append(
                    Caution(f"Left out {counted(len(lone), 'image')} without a mask: {names}.")
                )
            masks = [mask or "" for mask in self._pairs.values()]
            images = {self.root / m: self.root / name for name, m in self._pairs.items() if m}
            read = partial(_read_matching, form=form, images=images)
            self._masks[form] = self._decode(masks, read, form.shape[1:], ("masks", form)).pixels
        return self._masks[form]


def _read_matching(path: Path, form: ImageForm, images: dict[Path, Path]) -> Array:
    """A mask may have another resolution than its image, but not another shape."""
    mask, image = stored_form(path), stored_form(images[path])
    rounding = max(*mask.shape, *image.shape)
    if abs(mask.height * image.width - mask.width * image.height) > rounding:
        raise ValueError(
            f"this mask is {mask.height}×{mask.width} and its image {image.height}×{image.width}"
        )
    return read_mask(path, form)


def pair_with_masks(names: list[str]) -> dict[str, str | None]:
    """Each image's mask, where the paths differ only in words such as images/ and _mask."""
    # One search of all the names spares large folders of photos the rest.
    text = "\n".join(names).lower()
    if not any(word in text for word in ("mask", "label", "seg", "annot", "trimap", "gt", "truth")):
        return {}
    stems = {name: posixpath.splitext(name)[0] for name in names}
    masks = {_key(stem): name for name, stem in stems.items() if _MASK.search(stem)}
    pairs = {name: masks.get(_key(stem)) for name, stem in stems.items() if not _MASK.search(stem)}
    paired = sum(map(bool, pairs.values()))
    return pairs if paired and paired >= min(len(pairs), len(masks)) / 2 else {}


def _key(stem: str) -> str:
    return _EITHER.sub("", stem).strip("/_.-").lower()
