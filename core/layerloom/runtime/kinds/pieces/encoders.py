"""A pretrained encoder's tokeniser, which is stored with the model."""

import base64
import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from ..text.encoders import TokenEncoder
from ..text.tokens import PADDING

if TYPE_CHECKING:
    from tokenizers import Tokenizer

SHIFT = PADDING + 1  # Our token 0 is padding, so each of the tokeniser's is one higher.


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
