"""Python names from whatever users call things. No other text of theirs enters the source."""

import itertools
import keyword
import re
import unicodedata
from collections.abc import Collection

_MODULE_ATTRIBUTES = """
add_module apply bfloat16 buffers call_super_init children compile cpu cuda double dump_patches eval
extra_repr float forward get_buffer get_extra_state get_parameter get_submodule half ipu
load_state_dict modules mtia named_buffers named_children named_modules named_parameters parameters
register_backward_hook register_buffer register_forward_hook register_forward_pre_hook
register_full_backward_hook register_full_backward_pre_hook register_load_state_dict_post_hook
register_load_state_dict_pre_hook register_module register_parameter register_state_dict_post_hook
register_state_dict_pre_hook requires_grad_ set_extra_state set_submodule share_memory state_dict to
to_empty train training type xpu zero_grad
"""
_OWN_NAMES = """
self torch nn x l gnn custom inputs mask edges index taps penalty inner_penalty loss decode predict
"""
RESERVED = frozenset([*keyword.kwlist, *_MODULE_ATTRIBUTES.split(), *_OWN_NAMES.split()])
_MAX_LENGTH = 24


class Namer:
    def __init__(self, taken: Collection[str] = ()) -> None:
        self._taken = {*RESERVED, *taken}

    def is_free(self, name: str) -> bool:
        return name.isidentifier() and name not in self._taken

    def claim(self, wish: str, fallback: str) -> str:
        """A new lower-case identifier as near to `wish` as can be."""
        stem = "_".join(_words(wish.lower()))[:_MAX_LENGTH] or fallback
        if not stem.isidentifier() or stem in RESERVED:
            stem = unicodedata.normalize("NFKC", f"{fallback}_{stem}")
        candidates = itertools.chain([stem], (f"{stem}_{n}" for n in itertools.count(2)))
        name = next(each for each in candidates if each not in self._taken)
        self._taken.add(name)
        return name


def class_name(title: str, taken: Collection[str] = ()) -> str:
    name = "".join(word[0].upper() + word[1:] for word in _words(title))[: 2 * _MAX_LENGTH]
    usable = name.isidentifier() and not keyword.iskeyword(name)
    name = name if usable and name not in ("F", "I", "O", "Tensor") else f"Network{name}"
    name = unicodedata.normalize("NFKC", name)
    numbered = itertools.chain([name], (f"{name}{n}" for n in itertools.count(2)))
    return next(each for each in numbered if each not in taken)


def _words(text: str) -> list[str]:
    # Python reads identifiers in NFKC form, so two names must differ in that form.
    letters = unicodedata.normalize("NFKC", text)
    return re.findall(r"[^_]+", "".join(c if f"a{c}".isidentifier() else "_" for c in letters))
