"""Find layers by what a user types, such as "fc 128" or "conv 32 3 stride=2"."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from layerloom.layers.base import Layer
from layerloom.project.graph import BLOCK_PREFIX
from layerloom.project.settings import Setting
from layerloom.runtime.base.errors import UserError, counted

_NUMERIC = ("integer", "number", "shape")


@dataclass(frozen=True)
class Match:
    layer: type[Layer]
    settings: dict[str, Any] = field(default_factory=dict)
    complaint: str = ""  # why the settings that were typed do not suit it


def search(query: str, layers: Iterable[type[Layer]]) -> list[Match]:
    """The likeliest first. The most words that name a layer do; the rest are its settings."""
    words, layers = re.sub(r"\s*=\s*", "=", query.lower()).split(), list(layers)
    if not words:
        return [Match(layer) for layer in layers]
    for count in range(len(words), 0, -1):
        name = " ".join(words[:count])
        ranks = {layer: rank for layer in layers if (rank := _rank(name, layer)) is not None}
        if ranks:
            # Layers that go by several names are the common ones.
            found = sorted(
                ranks, key=lambda each: (ranks[each], not each.synonyms, len(each.title))
            )
            matches = [_with_settings(layer, words[count:]) for layer in found]
            best = [each for each in matches if ranks[each.layer] == 0]
            return best + sorted(matches[len(best) :], key=lambda each: bool(each.complaint))
    return [Match(each) for each in layers if all(w in each.explanation().lower() for w in words)]


def in_typing_order(layer: type[Layer]) -> list[Setting]:
    """The settings that bare numbers fill, in turn. A block's own come before its repeat."""
    numeric = (each for each in layer.described().values() if each.kind in _NUMERIC)
    return sorted((s for s in numeric if not s.advanced), key=lambda each: each.name == "repeat")


def _squashed(text: str) -> str:
    return re.sub(r"[\s_-]", "", text.lower())


def _rank(name: str, layer: type[Layer]) -> int | None:
    typed = _squashed(re.sub(r"(?<=[a-z])\s?[123]d$", "", name))  # Conv2d is Convolution.
    if not typed:
        return None
    title_words = re.split(r"[\s-]+", layer.title.lower())
    own = [_squashed(layer.title), _squashed(layer.key.removeprefix(BLOCK_PREFIX))]
    synonyms = [_squashed(each) for each in layer.synonyms]
    first, *rest = name.split()
    tests = (
        typed in own + synonyms,
        any(each.startswith(typed) for each in own),
        any(each.startswith(typed) for each in synonyms),
        len(title_words) > 1 and typed == "".join(word[:1] for word in title_words),
        all(any(each.startswith(word) for each in title_words) for word in (first, *rest)),
        typed in own[0],
        _squashed(layer.family.value).startswith(typed),
    )
    return tests.index(True) if any(tests) else None


def _with_settings(layer: type[Layer], words: list[str]) -> Match:
    values: dict[str, Any] = {}
    try:
        for word in words:
            setting, text = _assign(layer, word, values)
            values[setting.name] = setting.read(text)
        checked = layer.checked(values)
    except UserError as error:
        return Match(layer, complaint=str(error))
    return Match(layer, {name: getattr(checked, name) for name in values})


def _assign(layer: type[Layer], word: str, values: dict[str, Any]) -> tuple[Setting, str]:
    """The setting that a word is for, and the text of its value."""
    settings = sorted(layer.described().values(), key=lambda each: each.advanced)
    name, is_named, text = word.partition("=")
    if is_named:
        for each in settings:
            if each.name.startswith(name) or _squashed(each.label).startswith(name):
                return each, text
        raise UserError(f"there is no setting {name!r}")
    free = [each for each in in_typing_order(layer) if each.name not in values]
    if re.match(r"[-+.\d]", word):
        if not free:
            raise UserError(f"it takes {counted(len(in_typing_order(layer)), 'number')}")
        return free[0], word
    for each in (*free, *(s for s in settings if s.name not in values)):
        if options := [option for option in each.words if option.lower().startswith(word)]:
            return each, options[0]
        if each.kind == "flag" and each.name.startswith(word):
            return each, "true"
    raise UserError(f"no setting takes {word!r}")
