"""Open CoNLL files as a model's training data was opened, or plain sentences to tag."""

from pathlib import Path
from typing import cast

from ...base.errors import UserError
from ...model.encoding import Encoding
from .conll import Conll, files_in, read_conll
from .sentences import Sentences, Steps


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> Sentences:
    files = read_files(path, encoding.reading.encoding, to_predict)
    steps = cast(Steps, encoding.inputs[0])
    return Sentences(path, files, encoding.reading, steps, tagged=not to_predict)


def read_files(path: Path, encoding: str, to_predict: bool = False) -> list[Conll]:
    if not (files := files_in(path)):
        raise UserError(f"{path} has no CoNLL files, such as train.conll or train.txt.")
    return [read_conll(each, encoding, to_predict=to_predict) for each in files]
