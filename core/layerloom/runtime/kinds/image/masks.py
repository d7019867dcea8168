"""Pair images with masks, which give a class to each pixel, and read those."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...base.files import read_bytes, read_text
from ...model.source import Array
from ..table.joining import FileIndex, words_in
from ..table.paths import part_in, stem_of
from .decoding import read_mask, stored_form
from .form import ImageForm, MaskStyle
from .whole import Gaps, pack_mask, pack_picture, trimmed


def pair_with_masks(names: Sequence[str], rule: Mapping[str, str], top: str = "") -> dict[str, str]:
    """Each image's mask, if any. `top` is the name of the folder that holds them.

    The `rule` has patterns for the paths of `masks`, for those of `others` that are no images
    either, and for the words that set a mask's path `apart` from its image's. It may
    also name the `lists` that give the split, one a line, and a target's value for `no data`.
    """

    def key(stem: str) -> tuple[str, ...]:
        words = words_in(re.sub(rule["apart"], " ", f"{top}/{stem}"))
        return tuple(w for at, w in enumerate(words) if w.isdigit() or w not in words[:at])

    masks: dict[tuple[str, ...], list[str]] = {}
    images = {}
    for name in names:
        if re.search(rule["masks"], stem := name.rpartition(".")[0]):
            masks.setdefault(key(stem), []).append(name)
        elif not (rule.get("others") and re.search(rule["others"], stem)):
            images[name] = key(stem)
    single = {each: found[0] for each, found in masks.items() if not found[1:]}
    return {name: single.pop(each, "") for name, each in images.items()}


def listed_parts(root: Path, lists: Sequence[str], images: Sequence[str]) -> dict[str, int]:
    """The part of each image that a list such as val.txt names, alone or before its mask."""
    parts, index = dict[str, int](), FileIndex(images, "")
    for name in lists:
        if (path := root / name).is_file() and read_bytes(path).strip():
            lines = read_text(path, "text", "").strip().splitlines()
            firsts = [re.split(r"[\s,]", each.strip())[0] for each in lines]
            whole, first = (index.matches(e, [])[0] for e in ([*map(str.strip, lines)], firsts))
            for one, other in zip(whole, first, strict=True):
                parts |= dict.fromkeys(one or other, part_in(stem_of(name)))
    return parts


def have_one_shape(mask: Path, image: Path) -> bool:
    """A mask may have another resolution than its image."""
    one, other = stored_form(mask), stored_form(image)
    rounding = max(*one.shape, *other.shape)
    return abs(one.height * other.width - one.width * other.height) <= rounding


def read_matching(
    path: Path, form: ImageForm, images: Mapping[Path, Path], style: MaskStyle | None
) -> Array:
    if not have_one_shape(path, images[path]):
        sizes = [f"{each.height}×{each.width}" for each in map(stored_form, (path, images[path]))]
        raise ValueError(f"this mask is {sizes[0]} and its image {sizes[1]}")
    return read_mask(path, form, style)


def pack_matching(path: Path, images: Mapping[Path, Path], style: MaskStyle) -> Array:
    """At the size of its image."""
    return pack_mask(read_matching(path, stored_form(images[path]), images, style))


def pack_target(
    path: Path, form: ImageForm, zoom: int, images: Mapping[Path, Path], gaps: Gaps | None = None
) -> Array:
    """Shrinking it to its image may have rounded its sides."""
    own, given = (stored_form(each) for each in (path, images[path]))
    size = zoom * given.height, zoom * given.width
    if max(abs(own.height - size[0]), abs(own.width - size[1])) >= zoom:
        raise ValueError(
            f"it is {own.height}×{own.width}, and its image of {given.height}×{given.width} "
            f"needs {size[0]}×{size[1]}"
        )
    return trimmed(pack_picture(path, form, gaps=gaps), size)
