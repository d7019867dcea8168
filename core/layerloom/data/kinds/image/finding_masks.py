"""Which images are masks: those with few values that are named and shaped like other images."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.kinds.image.decoding import (
    DAMAGE,
    read_mask,
    read_picture,
    stored_form,
)
from layerloom.runtime.kinds.image.form import COLOUR_FLAG, ImageForm, MaskStyle
from layerloom.runtime.kinds.image.masks import have_one_shape, pair_with_masks
from layerloom.runtime.model.migration import MASKS_BY_WORDS
from layerloom.runtime.model.source import Array

_SMALL = 64  # pixels a side
_NAMES_TRIED, _MOST_MARKS, _FILES_TRIED = 400, 16, 8
_FEW_VALUES, _MANY_VALUES = 5, 24
_FEWEST = 3  # pairs
LOSSY = (".jpg", ".jpeg", ".jfif")
_LETTERS, _TOKEN = r"[^\W\d_]+", r"[^\W_]+"
_SCALE = "(?<![A-Za-z])[xX][2-8](?![0-9])"  # by which images were shrunk, as in X2/0001x2


class _Set(NamedTuple):
    title: str  # the folder or the word that marks its files
    pairs: dict[str, str]  # each image that has a mask in it
    marks: str
    apart: set[str]
    is_shared: bool = False  # whether its masks fit several images each


def find_masks(root: Path, names: list[str], chosen: str) -> tuple[dict[str, str], list[str]]:
    """The rule that pairs images with masks, if there are any; and notes."""
    if chosen == "none":
        return {}, []
    stems, chosen = {name: name.rpartition(".")[0] for name in names}, chosen.strip("/")
    plain = _plain_sets(root, stems)
    if chosen and chosen not in plain:
        plain[chosen] = _pattern(re.escape(chosen), r"[^\W_]")
    # Where the images have few values too, only the user's choice or a name tells them apart.
    if all(any(re.search(marks, stem) for marks in plain.values()) for stem in stems.values()):
        plain = {n: e for n, e in plain.items() if (n == chosen if chosen else _is_named_so(n))}
    others = "|".join(plain.values())
    images = [stem for stem in stems.values() if not re.search(others, stem)] if plain else []
    tried = (_paired(root, stems, images, title, marks, others) for title, marks in plain.items())
    sets = sorted(filter(None, tried), key=lambda each: -len(each.pairs))
    others = "|".join(each.marks for each in sets)
    # Where a mask fits several images, the folders are likely classes.
    sets = [e for e in sets if not e.is_shared or e.title == chosen or _is_named_so(e.title)]
    if chosen and not (sets := [each for each in sets if each.title == chosen]):
        raise UserError(f"{root}: nothing in {chosen!r} is named or numbered like other images.")
    if not (chosen or (sets and not all(map(_is_named_so, sets[0].pairs)))):
        return masks_by_words(names), []
    numbered = [
        e for e in sets if any(_numbers_objects(root, e, other) for other in sets if other != e)
    ]
    best, *rest = [each for each in sets if each not in numbered] or sets
    rivals = []
    for each in rest:
        if best.pairs.keys().isdisjoint(each.pairs):  # trainannot and valannot
            marks = f"{best.marks}|{each.marks}"
            best = _Set(best.title, best.pairs | each.pairs, marks, best.apart | each.apart)
        elif not each.pairs.items() <= best.pairs.items():
            rivals.append(each)
    rule = {"masks": best.marks, "others": others, "apart": _any_of(best.apart)}
    titles = [each.title for each in (best, *rivals, *numbered)]
    answers = [answer(f"Use {title}", f"images.mask_folder={title}") for title in titles]
    undo = answer("They are not masks", "images.mask_folder=none")
    if best.is_shared and not chosen:
        text = (
            f"Each mask in {best.title!r} fits several images. To read them together, add a table "
            f"with a column for each. Should only those such as {min(best.pairs)!r} be used?"
        )
        return rule, [Question(text, *answers, undo, blocks=True)]
    if rivals:
        text = f"Each of {listed(titles)} could hold the masks. Which should be predicted?"
        return rule, [Question(text, *answers, blocks=True)]
    text = f"The masks are in {best.title!r}: it has few values, and is named like the images."
    is_sure = chosen or (not numbered and _is_named_so(best.title))
    return rule, [] if is_sure else [Guess(text, *answers[1:], undo)]


def ask_if_unpaired(root: Path, names: list[str], chosen: str) -> list[str]:
    """Masks that found no image would be classified as if they were images themselves."""
    marked = [name for name in _some(names, _NAMES_TRIED) if _is_named_so(name)]
    is_part = _FEWEST <= len(marked) < min(len(names), _NAMES_TRIED)
    if chosen or not is_part or not have_few_values(root, marked):
        return []
    text = (
        f"Files such as {marked[0]!r} look like masks, but are not named and shaped like images. "
        "To segment, give each image one mask with its name. Are they images to classify?"
    )
    return [Question(text, answer("They are not masks", "images.mask_folder=none"), blocks=True)]


def pairing_rule(root: Path, names: list[str], title: str) -> dict[str, str]:
    """For files of any values that this folder or word marks. Empty if they have no partners."""
    stems, marks = {n: n.rpartition(".")[0] for n in names}, _pattern(re.escape(title), r"[^\W_]")
    images = [stem for stem in stems.values() if not re.search(marks, stem)]
    found = _paired(root, stems, images, title, marks, marks)
    return {"masks": marks, "others": marks, "apart": _any_of(found.apart)} if found else {}


def have_few_values(root: Path, names: Sequence[str]) -> bool:
    """Or else areas of one value, as a mask of many objects has. Most photos fail at the first."""
    varies = False
    for name in _some(names):
        if (pixels := _small(root / name)) is None:
            return False
        count, is_flat = len(np.unique(pixels)), (np.diff(pixels, append=0) == 0).mean() > 0.8
        if count > (256 if is_flat else _MANY_VALUES if _is_named_so(name) else _FEW_VALUES):
            return False
        varies |= count > 1
    return varies


def palette_of(path: Path) -> list[int]:
    """What `read_mask` makes of each index, if the file has a palette."""
    with suppress(*DAMAGE), Image.open(path) as image:
        colours = np.reshape(image.getpalette() or [], (-1, 3)).tolist()
        return [r if r == g == b else COLOUR_FLAG + (r << 16) + (g << 8) + b for r, g, b in colours]
    return []


def _plain_sets(root: Path, stems: dict[str, str]) -> dict[str, str]:
    """Each common folder or word whose files have few values, with a pattern for their paths."""
    some = _some(list(stems), _NAMES_TRIED)
    folders = Counter(each for name in some for each in dict.fromkeys(name.split("/")[:-1]))
    words = Counter(w for name in some for w in dict.fromkeys(re.findall(_LETTERS, stems[name])))
    found, seen = dict[str, str](), {frozenset(some)}
    for counts, edge in ((folders, "[^/]"), (words, r"[^\W\d_]")):
        for title, count in counts.most_common(_MOST_MARKS):
            marks = _pattern(re.escape(title), edge) + ("/" if counts is folders else "")
            members = [name for name in some if re.search(marks, stems[name])]
            is_new = count > len(some) / 50 and frozenset(members) not in seen
            if is_new and have_few_values(root, members):
                found.setdefault(title, marks)
            seen.add(frozenset(members))
    return found


def _paired(
    root: Path, stems: dict[str, str], images: list[str], title: str, marks: str, others: str
) -> _Set | None:
    masks = [stem for stem in stems.values() if re.search(marks, stem)]
    if not (masks and images):
        return None
    apart = _own_words(masks, images) | _own_words(images, masks)
    rule = {"masks": marks, "others": others, "apart": _any_of(apart)}
    found, again = (pair_with_masks(each, rule) for each in (list(stems), list(stems)[::-1]))
    pairs = {image: mask for image, mask in found.items() if mask}
    is_shared = sum(not again[image] for image in pairs) > len(pairs) / 2
    fitting = 0
    for image in (some := _some(list(pairs))):
        with suppress(*DAMAGE):
            fitting += have_one_shape(root / pairs[image], root / image)
    is_set = (
        len(pairs) >= max(_FEWEST, min(len(masks), len(images)) / 2) and fitting > len(some) / 2
    )
    return _Set(title, pairs, marks, apart, is_shared) if is_set else None


def _own_words(stems: list[str], others: list[str]) -> set[str]:
    """Patterns for the common words, such as manual1 or img, that the `others` never have."""
    found, there = dict[str, str](), "\n".join(others)
    for word, edge, share in ((_LETTERS, r"[^\W\d_]", 0.05), (_TOKEN, r"[^\W_]", 0.45)):
        counts = Counter(each for stem in stems for each in set(re.findall(word, stem)))
        for each in (each for each, count in counts.items() if count > share * len(stems)):
            if each not in there or not re.search(_pattern(each, edge), there):
                found.setdefault(each, _pattern(each, edge))
    is_scaled = all(re.search(_SCALE, stem) for stem in stems) and not re.search(_SCALE, there)
    return {*found.values(), *([_SCALE] if is_scaled else [])}


def _numbers_objects(root: Path, one: _Set, other: _Set) -> bool:
    """Whether it counts up the objects in each image, to which the `other` gives classes."""
    counts_up = {one.title: True, other.title: True}
    for image in (some := _some(sorted(one.pairs.keys() & other.pairs.keys()))):
        paths = {each.title: root / each.pairs[image] for each in (one, other)}
        masks = {title: np.asarray(_small(path)) for title, path in paths.items()}
        if not np.array_equal(masks[one.title] == 0, masks[other.title] == 0):
            return False
        for title, path in paths.items():
            indices = {value: n for n, value in reversed(list(enumerate(palette_of(path))))}
            values = {indices.get(each, each) for each in np.unique(masks[title]).tolist()}
            counts_up[title] &= max(values - {255}, default=0) <= 1.2 * len(values - {0, 255})
    return bool(some) and counts_up[one.title] and not counts_up[other.title]


def masks_by_words(names: list[str]) -> dict[str, str]:
    """Pixels prove nothing where JPEG has blurred the masks, or the images have few values too."""
    if not any(map(_is_named_so, _some(names, _NAMES_TRIED))):
        return {}
    pairs = pair_with_masks(names, MASKS_BY_WORDS)
    paired = sum(map(bool, pairs.values()))
    return (
        MASKS_BY_WORDS if paired and paired >= min(len(pairs), len(names) - len(pairs)) / 2 else {}
    )


def _is_named_so(name: str) -> bool:
    return bool(re.search(MASKS_BY_WORDS["masks"], re.sub("(?<=[a-z])(?=[A-Z])", "_", name)))


def _small(path: Path) -> Array | None:
    with suppress(*DAMAGE), np.errstate(invalid="ignore"):
        stored = stored_form(path)
        form = ImageForm(1, min(stored.height, _SMALL), min(stored.width, _SMALL))
        # JPEG keeps only black and white apart, and shows that quickly at a small size.
        grey = read_picture(path, form) if path.suffix.lower() in LOSSY else np.zeros(1)
        if ((grey < 32) | (grey > 223)).mean() > 0.7:
            mask = read_mask(path, form)
            is_cut_out = not np.ptp(mask) and path.suffix.lower() == ".png"
            return read_mask(path, form, MaskStyle(by_opacity=True)) if is_cut_out else mask
    return None


def _some(names: Sequence[str], most: int = _FILES_TRIED) -> list[str]:
    """Drawn at random, since images and masks may take turns."""
    return [names[n] for n in sorted(np.random.default_rng(0).permutation(len(names))[:most])]


def _pattern(text: str, edge: str) -> str:
    return f"(?<!{edge}){text}(?!{edge})"


def _any_of(patterns: Iterable[str]) -> str:
    """Those that take in digits come first, so that manual1 goes whole."""
    return "|".join(sorted(patterns, key=lambda each: (r"\d" in each, each))) or "$^"
