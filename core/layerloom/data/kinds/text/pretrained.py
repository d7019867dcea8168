"""Pretrained text encoders: which one suits some texts, and what its folder says about it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, PositiveInt, ValidationError

from layerloom.data.pretrained import CONFIGURATION, TOKENISER, locate_weights
from layerloom.project.document import HUB
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.kinds.pieces.encoders import PiecesEncoder, packed, unpacked

_FEWEST_WORDS = 150  # different ones; with fewer, the texts follow a pattern
_SPOKEN, _ENGLISH_SHARE = 0.6, 0.08
# fmt: off
_ENGLISH = {
    "the", "of", "and", "you", "my", "it", "that", "for", "with", "this", "have", "what", "how",
    "are", "not", "be", "can", "your", "from", "but", "they", "has", "at", "on", "to", "is", "i",
}
# fmt: on
_ONLY_ENGLISH = _ENGLISH - {"for", "have", "at", "on", "to", "is", "i", "of", "my", "are", "be"}


class Sizes(BaseModel):
    """Of a network of BERT's family, as its config.json has them."""

    model_type: Literal["bert"]
    hidden_act: Literal["gelu"] = "gelu"
    position_embedding_type: Literal["absolute"] = "absolute"
    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_attention_heads: PositiveInt
    num_hidden_layers: PositiveInt
    max_position_embeddings: PositiveInt
    layer_norm_eps: float = 1e-12


@dataclass(frozen=True)
class EncoderFolder:
    path: Path

    @classmethod
    def of(cls, name: str) -> "EncoderFolder":
        """From a name on the hub, which may be downloaded now, or from a path."""
        return cls(locate_weights(name).parent if name.startswith(HUB) else Path(name))

    def sizes(self) -> Sizes:
        try:
            return Sizes.model_validate_json(self._read(CONFIGURATION))
        except ValidationError as error:
            first = error.errors()[0]
            raise UserError(
                f"{self.path} holds no encoder of BERT's family, such as MiniLM. In its "
                f"{CONFIGURATION}: {' '.join(map(str, first['loc']))} {first['msg'].lower()}."
            ) from error

    def encoder(self, column: str) -> PiecesEncoder:
        """Its length is yet to be chosen."""
        tokeniser, count = packed(self._read(TOKENISER)), self.sizes().vocab_size
        try:
            known = unpacked(tokeniser).get_vocab_size()
        except Exception as error:  # The library has no class of its own.
            raise UserError(f"{self.path / TOKENISER} is damaged: {error}") from error
        if known > count:
            raise UserError(
                f"{self.path / TOKENISER} has {known:,} pieces, but its encoder has {count:,}."
            )
        return PiecesEncoder(column, 0, tokeniser, count)

    def _read(self, name: str) -> str:
        if not (path := self.path / name).is_file():
            raise UserError(f"A pretrained encoder needs its {name}, and {self.path} has none.")
        return path.read_text(encoding="utf-8-sig", errors="replace")


def language_of(words: list[str]) -> str:
    """English or other; empty for codes, symbols and made-up patterns, which no encoder has met."""
    words = [each for each in words if re.search(r"\w", each)]
    spoken = [each for each in words if not re.search(r"[\d_]", each)]
    if len(set(spoken)) < _FEWEST_WORDS or len(spoken) < _SPOKEN * len(words):
        return ""
    usual, own = (sum(w in known for w in spoken) for known in (_ENGLISH, _ONLY_ENGLISH))
    return "English" if min(usual, 3 * own) >= _ENGLISH_SHARE * len(spoken) else "other"
