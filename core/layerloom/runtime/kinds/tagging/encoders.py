"""Each word of a sentence, what its spelling shows, and its tag."""

from dataclasses import dataclass

from ...base.files import as_text
from ...model.encoding import Answers, Encoder
from ...model.signature import Terminal
from ...model.source import Array, Source
from ..text.encoders import TextEncoder
from ..text.tokens import FIRST_TOKEN, PADDING, UNKNOWN, without_digits
from .sentences import Sentences

_ENDING = 3  # letters


def form_of(word: str, unit: str) -> str:
    if unit == "word":
        return without_digits(word.casefold())
    if unit == "ending":
        return without_digits(word.casefold()[-_ENDING:])
    shapes = {
        "with digits": any(map(str.isdigit, word)),
        "lower case": word.islower(),
        "Capitalised": word.istitle(),
        "CAPITALS": word.isupper(),
        "other letters": any(map(str.isalpha, word)),
    }
    return next((name for name, applies in shapes.items() if applies), "signs")


@dataclass(frozen=True)
class WordsEncoder(TextEncoder, key="tagging.words"):
    """Its unit is the word, its ending or its shape."""

    steps_of: str = ""  # the field that it accompanies, step for step

    def column_names(self) -> list[str]:
        return [] if self.steps_of else [self.column]

    def margins(self) -> tuple[list[int], list[int]]:
        return [], []

    def tokens_of(self, words: list[str]) -> list[list[int]]:
        index = {token: number for number, token in enumerate(self.vocabulary, FIRST_TOKEN)}
        return [[index.get(form_of(each, self.unit), UNKNOWN)] for each in words]

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Sentences)
        tokens = iter(self.tokens_of([word for each in source.words for word in each]))
        values = [[next(tokens)[0] for _ in each] for each in source.words]
        return source.at_words(values, self.length, UNKNOWN, PADDING)


@dataclass(frozen=True)
class TagsEncoder(Encoder, key="tagging.tags"):
    """A class at each word's first step, and -1 at the others."""

    holds, ignored = "tags", -1

    column: str
    length: int
    classes: list[str]

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Sentences)
        index = {tag: number for number, tag in enumerate(self.classes)}
        values = [[index.get(tag, self.ignored) for tag in each] for each in source.tags]
        return source.at_words(values, self.length, self.ignored, self.ignored)

    def answers(self, output: Terminal, values: Array) -> Answers:
        """From words × classes."""
        return {
            ("prediction", ""): [as_text(self.classes[each]) for each in values.argmax(1)],
            ("probability", ""): [f"{each:.6g}" for each in values.max(1).tolist()],
        }
