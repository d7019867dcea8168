"""Open CoNLL files as a model's training data was opened, or plain sentences to tag."""

from collections.abc import Collection
from pathlib import Path
from typing import cast

from ...base.errors import UserError
from ...model.encoding import Encoding
from .conll import Conll, files_in, read_conll
from .encoders import TagsEncoder
from .sentences import Sentences, Steps


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> Sentences:
    tags = [t for e in encoding.fields.values() if isinstance(e, TagsEncoder) for t in e.classes]
    files = read_files(path, encoding.reading.encoding, to_predict, tags)
    steps = cast(Steps, encoding.inputs[0])
    return Sentences(path, files, encoding.reading, steps, tagged=not to_predict)


def read_files(
    path: Path, encoding: str, to_predict: bool = False, tags: Collection[str] = ()
) -> list[Conll]:
    if not (files := files_in(path)):
        raise UserError(f"{path} has no CoNLL files, such as train.conll or train.txt.")
    return [read_conll(each, encoding, to_predict=to_predict, tags=tags) for each in files]
