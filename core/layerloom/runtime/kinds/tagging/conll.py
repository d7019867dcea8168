"""CoNLL files: a word and its columns on each line, and an empty line after each sentence."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path

from ...base.errors import UserError, counted
from ...base.files import read_text
from ...base.folders import list_files
from ..table.paths import part_in
from ..text.tokens import LETTERS

SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio")
PARTS = ("train", "dev", "test")  # in the order of the split's own numbers
_NAME_BREAK = re.compile(r"[\W\d_]+|(?<=[a-z])(?=[A-Z][a-z]|(?:set|data)(?![a-z]))")
_OTHER_NAMES = {"testa": "dev", "testb": "test", "devel": "dev", "development": "dev"}
_ABOUT = re.compile(r"(?i)readme|licen[cs]e")
_COMMENT = re.compile(r"# (\S+ ?=.*|(id|newdoc|newpar)( .*)?)|-DOCSTART-.*")
_NO_WORD = re.compile(r"\d+[-.]\d+")  # In CoNLL-U, words written as one, or a word left unsaid.
# As in other texts, but links, @names, #topics and words such as isn't stay whole.
_WORD = re.compile(rf"{LETTERS}://\S+|[@#]?{LETTERS}(?:[-'\u2019.\u200c\u200d]{LETTERS})*|\S")

Row = list[str]


@dataclass(frozen=True)
class Conll:
    path: Path
    sentences: list[list[Row]]  # the columns of each word
    word_column: int = 0
    doubtful: tuple[str, ...] = ()  # comments such as #this, which could be words without a tag

    @property
    def width(self) -> int:
        return len(self.sentences[0][0])

    def column(self, index: int) -> list[list[str]]:
        return [[word[index] for word in sentence] for sentence in self.sentences]


def files_in(path: Path) -> list[Path]:
    """A file beside a CoNLL file of the same name, such as its plain text, is not one itself."""
    if not path.is_dir():
        return [path]
    files = [path / name for name in list_files(path) if not _ABOUT.search(name)]
    sure = {each for each in files if each.suffix.lower() in SUFFIXES}
    stems = {each.with_suffix("") for each in sure}
    others = (each for each in files if each.with_suffix("") not in stems)
    sure |= {each for each in others if each.suffix.lower() == ".txt" or part_of(each.name)}
    return [each for each in files if each in sure]


def part_of(name: str) -> str:
    """Train, dev or test, if a whole word of a file's name says so, or else of its folder's."""
    for each in reversed(name.split("/")):
        words = (word.lower() for word in _NAME_BREAK.split(each))
        if (part := part_in(" ".join(_OTHER_NAMES.get(word, word) for word in words))) >= 0:
            return PARTS[part]
    return ""


def read_conll(path: Path, encoding: str, *, to_predict: bool, tags: Collection[str] = ()) -> Conll:
    """To predict, it may also hold a sentence on each line. `tags` are those of the model."""
    lines = [each.strip() for each in read_text(path, "text", encoding).split("\n")]
    if not any(lines):
        raise UserError(f"{path} is empty.")
    separator = "\t" if _most("\t" in each for each in lines if _is_plain(each)) else None
    if path.suffix.lower() == ".csv" and not separator and "," in lines[0][1:]:
        raise UserError(
            f"{path} is a table. Tagging reads CoNLL files, with a word and its tag on each line, "
            "and also predicts a .txt file with a sentence on each line."
        )

    def cells(line: str) -> Row:
        return [each.strip() for each in line.split(separator)]

    # Lines that cannot be comments show what a word's line is like.
    blocks = [list(block) for is_filled, block in groupby(lines, bool) if is_filled]
    plain = [[cells(line) for line in block if _is_plain(line)] for block in blocks]
    widths = Counter(len(row) for each in plain for row in each)
    width = max(widths, key=widths.__getitem__, default=len(cells(blocks[0][-1])))
    word_column = int(width > 1 and _is_numbered(plain))
    if to_predict and path.suffix.lower() not in SUFFIXES:
        rows = [row for each in plain for row in each]
        is_even = bool(separator) or len(widths) == 1
        has_words_apart = bool(separator) or width == word_column + 1
        if not (is_even and _is_word_by_word(rows, word_column, has_words_apart, tags)):
            return Conll(path, [[[word] for word in _WORD.findall(line)] for line in lines if line])

    sentences: list[list[Row]] = [[]]
    doubtful = []
    for number, line in enumerate(lines, 1):
        if not line:
            sentences.append([])
            continue
        row = cells(line)
        if _COMMENT.fullmatch(line) or (word_column and _is_no_word(row[0])):
            continue
        if line.startswith("#"):  # A word may begin with # too, and then is laid out as the others.
            fits = len(row) == width and ("\t" in line) == bool(separator)
            if row[0].startswith("# ") or not (fits or sentences[-1]):
                doubtful += [line] if len(line.split()) == 1 else []
                continue
        if len(row) != width and not to_predict:
            raise UserError(
                f"{path} should have a word and its tag on each line. Line {number} has "
                f"{counted(len(row), 'column')}, where most have {width}."
            )
        sentences[-1].append(row + [""] * (width - len(row)))
    if not any(sentences):
        raise UserError(f"{path} has no words.")
    return Conll(path, [each for each in sentences if each], word_column, tuple(doubtful))


def _is_plain(line: str) -> bool:
    return bool(line) and not line.startswith(("#", "-DOCSTART-"))


def _is_no_word(number: str) -> bool:
    return number.startswith("#") or bool(_NO_WORD.fullmatch(number))


def _is_numbered(sentences: list[list[Row]]) -> bool:
    """Whether the first column counts the words, from 0, from 1 or on through the file."""
    firsts = (["0", *(row[0] for row in each if not _is_no_word(row[0]))] for each in sentences)
    return _most(
        one.isdecimal() and other in (f"{int(one) + 1}", "" if place else "0")
        for each in firsts
        for place, (one, other) in enumerate(pairwise(each))
    )


def _is_word_by_word(rows: list[Row], column: int, is_apart: bool, tags: Collection[str]) -> bool:
    """Sentences of one length look like columns too, so it takes known tags or lone words."""
    known = {each for each in tags if any(map(str.isalnum, each))}  # A full stop can be a tag.
    if _most(not known.isdisjoint(row[column + 1 :]) for row in rows):
        return True
    words = (row[column] for row in rows if row[column:])
    return is_apart and _most(len(_WORD.findall(each)) == 1 for each in words)


def _most(truths: Iterable[bool]) -> bool:
    counts = Counter(truths)
    return counts[True] > counts[False]
