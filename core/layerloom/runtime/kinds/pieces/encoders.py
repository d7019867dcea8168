"""A pretrained encoder's tokeniser, which is stored with the model."""

import base64
import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ...model.source import Array
from ..text.encoders import TokenEncoder
from ..text.tokens import PADDING

if TYPE_CHECKING:
    from tokenizers import Tokenizer

SHIFT = PADDING + 1  # Our token 0 is padding, so each of the tokeniser's is one higher.
_MOST_IN_A_WORD = 3  # Its first pieces say enough, and an address can have dozens.


def packed(definition: str) -> str:
    return base64.b64encode(zlib.compress(definition.encode())).decode()


@lru_cache(maxsize=2)
def unpacked(tokeniser: str) -> "Tokenizer":
    from tokenizers import Tokenizer

    made = Tokenizer.from_str(zlib.decompress(base64.b64decode(tokeniser)).decode())
    made.no_padding()
    made.no_truncation()
    return made


@lru_cache(maxsize=2)
def _names(tokeniser: str, count: int) -> list[str]:
    return ["?"] * SHIFT + [unpacked(tokeniser).id_to_token(n) or "?" for n in range(count)]


@dataclass(frozen=True)
class PiecesEncoder(TokenEncoder, key="pieces.column"):
    tokeniser: str = field(repr=False)  # its tokenizer.json, `packed`
    count: int  # of the pieces that the encoder has weights for

    def token_names(self) -> list[str]:
        return _names(self.tokeniser, self.count)

    def numbered(self, texts: list[str]) -> list[list[int]]:
        encoded = unpacked(self.tokeniser).encode_batch_fast(texts)
        return [[each + SHIFT for each in text.ids] for text in encoded]

    def cut(self, tokens: list[int]) -> list[int]:
        return [*tokens[: self.length - 1], tokens[-1]]  # The last marks the end.

    def spelled(self, tokens: list[int]) -> str:
        return str(unpacked(self.tokeniser).decode([each - SHIFT for each in tokens]))


@dataclass(frozen=True)
class WordPiecesEncoder(PiecesEncoder, key="pieces.words"):
    """For sentences that come as words, each of which is to be answered."""

    def margins(self) -> tuple[list[int], list[int]]:
        (marks,) = self.numbered([""])
        return marks[:1], marks[1:]

    def tokens_of(self, words: list[str]) -> list[list[int]]:
        before, after = map(len, self.margins())
        *found, unsaid = (each[before : len(each) - after] for each in self.numbered([*words, "?"]))
        return [each[:_MOST_IN_A_WORD] or unsaid for each in found]

    def encode(self, source: Any) -> Array:
        return np.asarray(source.tokens(self))
