"""Open a plain text as a model's training data was opened."""

from pathlib import Path

from ...base.files import read_text
from ...model.encoding import Encoding
from .plain import PlainText


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> PlainText:
    return PlainText(path, read_text(path, "text", encoding.reading.encoding), prompts=to_predict)
