"""CoNLL files: a word and its columns on each line, and an empty line after each sentence."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import UserError, counted
from ...base.files import read_text
from ...base.folders import list_files

SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio")
_PART = re.compile(r"(?i)(train|dev|val(?=id|\b|_)|test)")
_ABOUT = re.compile(r"(?i)readme|licen[cs]e")
_COMMENT = re.compile(r"#( \S+ ?=.*| ?new(doc|par).*)|-DOCSTART-.*")
_NO_WORD = re.compile(r"\d+[-.]\d+")  # In CoNLL-U, words written as one, or a word left unsaid.
_WORD = re.compile(r"\w+://\S+|[@#]?\w+(?:[-'\u2019.]\w+)*|\S")


@dataclass(frozen=True)
class Conll:
    path: Path
    sentences: list[list[list[str]]]  # the columns of each word
    word_column: int = 0

    @property
    def width(self) -> int:
        return len(self.sentences[0][0])

    def column(self, index: int) -> list[list[str]]:
        return [[word[index] for word in sentence] for sentence in self.sentences]


def files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (path / name for name in list_files(path) if not _ABOUT.search(name))
    return [f for f in files if f.suffix.lower() in (*SUFFIXES, ".txt") or part_of(Path(f.name))]


def part_of(path: Path) -> str:
    """Train, dev, val or test, if its name says so."""
    found: list[str] = _PART.findall(path.as_posix())
    return found[-1].lower() if found else ""


def read_conll(path: Path, encoding: str, *, to_predict: bool) -> Conll:
    """To predict, it may also hold a sentence on each line."""
    lines = [each.strip() for each in read_text(path, "text", encoding).split("\n")]
    if not any(lines):
        raise UserError(f"{path} is empty.")
    has_tab = ["\t" in each for each in lines if each and not each.startswith(("#", "-DOCSTART-"))]
    separator = "\t" if 2 * sum(has_tab) > len(has_tab) else None
    rows = {
        number: [each.strip() for each in line.split(separator)]
        for number, line in enumerate(lines, 1)
        if line and not _is_comment(line, separator)
    }
    widths = Counter(map(len, rows.values()))
    has_sentences = "" in lines[: max(rows, default=0)] and len(widths) == 1
    is_conll = separator or path.suffix.lower() in SUFFIXES or has_sentences or set(widths) == {1}
    if path.suffix.lower() == ".csv" and not separator and "," in lines[0][1:]:
        raise UserError(
            f"{path} is a table. Tagging reads CoNLL files, with a word and its tag on each line, "
            "and also predicts a .txt file with a sentence on each line."
        )
    if to_predict and not is_conll:
        return Conll(path, [[[word] for word in _WORD.findall(line)] for line in lines if line])
    if not rows:
        raise UserError(f"{path} has no words.")
    ((width, _),) = widths.most_common(1)
    sentences: list[list[list[str]]] = [[]]
    for number, line in enumerate(lines, 1):
        if not line:
            sentences.append([])
        elif row := rows.get(number):
            if len(row) != width and not to_predict:
                raise UserError(
                    f"{path} should have a word and its tag on each line. Line {number} has "
                    f"{counted(len(row), 'column')}, where most have {width}."
                )
            sentences[-1].append(row + [""] * (width - len(row)))
    sentences = [each for each in sentences if each]
    if width == 1 or not all(re.fullmatch(r"1|1-\d+|0\.\d+", each[0][0]) for each in sentences):
        return Conll(path, sentences)
    numbered = ([row for row in each if not _NO_WORD.fullmatch(row[0])] for each in sentences)
    return Conll(path, [each for each in numbered if each], word_column=1)


def _is_comment(line: str, separator: str | None) -> bool:
    """A word may begin with # too."""
    is_lone = separator is not None and line.startswith("# ") and separator not in line
    return is_lone or bool(_COMMENT.fullmatch(line))
