"""Sentences as a table, and where each word stands among the network's steps."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from ...base.errors import UserError, counted
from ...model.reading import Reading
from ...model.source import Array, Labels, Outputs
from ..table.cells import Cells
from ..table.table import Table
from .conll import Conll, part_of

WORDS, SPLIT = "words", "split"


class Steps(Protocol):
    """The first input's encoder, which says how many steps a word takes."""

    @property
    def length(self) -> int: ...

    def margins(self) -> tuple[list[int], list[int]]:
        """The tokens before and after a sentence."""

    def tokens_of(self, words: list[str]) -> list[list[int]]: ...


class Sentences(Table):
    """A sentence with more steps than the network takes is several rows, so no word is lost."""

    def __init__(
        self, path: Path, files: Sequence[Conll], reading: Reading, steps: Steps, tagged: bool
    ) -> None:
        target, index = reading.files["tags"]
        whole = [each for file in files for each in file.column(file.word_column)]
        distinct = list(dict.fromkeys(word for each in whole for word in each))
        sizes = dict(zip(distinct, map(len, steps.tokens_of(distinct)), strict=True))
        before, after = map(len, steps.margins())
        room = steps.length - before - after
        spans = [(n, span) for n, e in enumerate(whole) for span in _spans(e, sizes, room)]
        self.words = [whole[n][span] for n, span in spans]
        # The step of each word's first token, and last, where they end.
        self.edges = [np.cumsum([before, *map(sizes.__getitem__, each)]) for each in self.words]
        self.totals = [min(each[-1] + after, steps.length) for each in self.edges]
        columns = {WORDS: [" ".join(each) for each in self.words]}
        if tagged:
            tags = [each for file in files for each in _tags(file, index)]
            self.tags = [tags[n][span] for n, span in spans]
            columns[target] = [" ".join(each) for each in self.tags]
        origins = [file.path for file in files for _ in file.sentences]
        stored = reading.files.get("parts", {})
        names = {each.path: each.path.relative_to(path).as_posix() for each in files}
        parts = {file: stored.get(name, part_of(name)) for file, name in names.items()}
        if any(parts.values()) or any(name in stored for name in names.values()):
            columns[SPLIT] = [parts[origins[n]] for n, _ in spans]
        super().__init__(path, {n: Cells(Labels.of(each)) for n, each in columns.items()}, reading)
        if cut := len({n for n, span in spans if span.start}):
            self.notes.append(f"{counted(cut, 'long sentence')} read in parts of {room} tokens.")
        if not tagged:
            numbers = [n for n, each in enumerate(whole) for _ in each]
            self.keys = {
                "in_file": [origins[n].name for n in numbers] if files[1:] else [],
                "sentence": [str(n + 1) for n in numbers],
                "word": [word for each in whole for word in each],
            }

    def tokens(self, steps: Steps) -> Array:
        distinct = list(dict.fromkeys(word for each in self.words for word in each))
        known = dict(zip(distinct, steps.tokens_of(distinct), strict=True))
        (before, after), tokens = steps.margins(), np.zeros((self.count, steps.length), np.int64)
        for row, words, total in zip(tokens, self.words, self.totals, strict=True):
            within = [*before, *(token for each in words for token in known[each])]
            row[:total] = within[: total - len(after)] + after
        return tokens

    def at_words(self, values: list[list[int]], length: int, between: int, after: int) -> Array:
        """Each word's value at its first step."""
        steps = np.where(np.arange(length) < np.array(self.totals)[:, None], between, after)
        for row, edges, own in zip(steps, self.edges, values, strict=True):
            row[edges[:-1]] = own
        return steps.astype(np.int64)

    def pooled(self, outputs: Outputs) -> Outputs:
        """An answer for each word, and not each sentence."""
        done = 0
        for rows, results in outputs:
            samples = np.repeat(np.arange(len(rows)), [len(self.words[row]) for row in rows])
            steps = np.concatenate([self.edges[row][:-1] for row in rows])
            yield done + np.arange(len(steps)), [each[samples, :, steps] for each in results]
            done += len(steps)


def _spans(words: list[str], sizes: dict[str, int], room: int) -> Iterator[slice]:
    start = used = 0
    for index, word in enumerate(words):
        if used and used + sizes[word] > room:
            yield slice(start, index)
            start, used = index, 0
        used += sizes[word]
    yield slice(start, len(words))


def _tags(file: Conll, index: int) -> list[list[str]]:
    if index >= file.width or index % file.width <= file.word_column:
        raise UserError(
            f"{file.path} has no tags: its lines have {counted(file.width, 'column')}. Each should "
            "hold a word and then its tag, with an empty line after each sentence."
        )
    return file.column(index)
