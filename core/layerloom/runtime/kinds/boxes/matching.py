"""Which image an annotation means, where many images have one name."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ...base.folders import ending_in
from ..image.decoding import IMAGE_SUFFIXES
from ..table.table import PART_NAMES

# Without these, images/train and labels/train are one path.
_KINDS = re.compile(r"(jpeg)?images?|imgs?|labels?|annotations?|anns?|xmls?|txts?")


class Mention(NamedTuple):
    place: str  # a file that names many images, or a folder/ with a file for each
    path: str  # as it is stated there


class Match(NamedTuple):
    number: int  # of the mention
    place: str
    image: str
    rank: tuple[int, ...]  # higher for a likelier one
    is_doubtful: bool  # since most of the images that it shares a place with have likelier ones


class ImageIndex:
    def __init__(self, names: Sequence[str], chosen: Sequence[str] = ()) -> None:
        """Among equals, the places and folders that the user has `chosen` win, in that order."""
        self.names = ending_in(names, IMAGE_SUFFIXES)
        self.ties: dict[tuple[str, str], str] = {}  # two folders, and a mention that fits both
        self._favour = {name: len(chosen) - n for n, name in enumerate(chosen)}
        self._files: dict[str, dict[str, list[str]]] = defaultdict(dict)  # by folder and stem
        self._with_stem: dict[str, set[str]] = defaultdict(set)  # folders
        self._mirrors: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in self.names:
            self._files[folder_of(name)].setdefault(stem(name), []).append(name)
            self._with_stem[stem(name)].add(folder_of(name))
        for folder in self._files:
            self._mirrors[_plain(folder)].append(folder)

    def favour(self, place: str) -> int:
        return self._favour.get(place, 0)

    def has(self, name: str) -> bool:
        return stem(name) in self._with_stem

    def match(self, mentions: Sequence[Mention]) -> list[Match]:
        """The likeliest come first, and a mention whose image is missing has none.

        Whole folders are paired, so that val/0.txt cannot fall to train/0.jpg for want of its own.
        """
        groups: dict[Mention, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        paths = [each.path.replace("\\", "/") for each in mentions]
        for number, path in enumerate(paths):
            is_id = not ending_in([path], IMAGE_SUFFIXES) and self.has(f"{path}.x")
            group = Mention(mentions[number].place, path.rpartition("/")[0])
            groups[group][stem(f"{path}.x" if is_id else path)].append(number)
        links = [
            (likeness, self.favour(group.place), self.favour(folder), group, folder)
            for group, stems in groups.items()
            for folder in self._candidates(group, set(stems))
            if (likeness := _likeness(group, folder))
        ]
        found: list[Match] = []
        given: dict[tuple[Mention, str], tuple[tuple[int, ...], int, str]] = {}
        taken: dict[tuple[str, str], tuple[int, ...]] = {}
        for likeness, *favours, group, folder in sorted(links, key=lambda e: e[:3], reverse=True):
            shared = groups[group].keys() & self._files[folder].keys()
            elsewhere = {e for e in shared if (group, e) in given and given[group, e][0] > likeness}
            outranked = {e for e in shared if taken.get((folder, e), ()) > likeness}
            is_doubtful = 2 * len(elsewhere | outranked) >= len(shared)
            if is_doubtful:  # At most, these are second annotations of the same images.
                shared = set() if elsewhere else outranked
            for name in sorted(shared):
                numbers, files = groups[group][name], self._files[folder][name]
                first = given.setdefault((group, name), (likeness, favours[1], folder))
                if first[2] != folder:
                    if first[:2] == (likeness, favours[1]) and not is_doubtful:
                        self.ties.setdefault((first[2], folder), paths[numbers[0]])
                    continue
                taken.setdefault((folder, name), likeness)
                for number in numbers:
                    ending = "/" + paths[number].rpartition("/")[2]
                    exact = [each for each in files if f"/{each}".endswith(ending)]
                    rank = *likeness, favours[0], len(exact)
                    found.append(Match(number, group.place, (exact or files)[0], rank, is_doubtful))
        return sorted(found, key=lambda each: each.rank, reverse=True)

    def _candidates(self, group: Mention, stems: set[str]) -> list[str]:
        mirrors = self._mirrors.get(_plain(group.place), []) if group.place.endswith("/") else []
        if any(self._files[each].keys() >= stems for each in mirrors):
            return mirrors
        return sorted(set[str]().union(*(self._with_stem.get(each, ()) for each in stems)))


def folder_of(name: str) -> str:
    return (name.rpartition("/")[0] or ".") + "/"


def stem(name: str) -> str:
    last = name.rpartition("/")[2]
    return (last.rpartition(".")[0] or last).casefold()


def _words(name: str) -> list[str]:
    """Those that tell places apart. Val and valid are one."""
    found = re.findall(r"\d+|[^\W\d_]+", name.casefold())
    return [f"#{PART_NAMES[e]}" if e in PART_NAMES else e for e in found if not _KINDS.fullmatch(e)]


def shared_start(first: Sequence[str], second: Sequence[str]) -> int:
    unlike = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(unlike, min(len(first), len(second)))


def _likeness(group: Mention, folder: str) -> tuple[int, ...]:
    """Empty if the folder has another number, as video_2 has for video_1."""
    beside, _, file = group.place.rpartition("/")
    whole = posixpath.normpath(f"{beside or '.'}/{group.path}")
    own, stated, other = _levels(whole), _levels(group.path), _levels(folder)
    only = ({re.sub(r"\d+", "0", e) for e in {*a} - {*b}} for a, b in ((own, other), (other, own)))
    if set.intersection(*only):
        return ()
    ours, theirs = _plain(whole), _plain(folder)
    our_words, their_words = ({*" ".join(each).split()} for each in (ours, theirs))
    return (
        other == own or other == stated != (),
        shared_start(stated[::-1], other[::-1]),
        len({*ours} & {*theirs}),
        len({*our_words, *_words(stem(file))} & their_words),
        shared_start(ours[::-1], theirs[::-1]),
        -len(our_words ^ their_words),
        -abs(len(own) - len(other)),
    )


@lru_cache(4096)
def _levels(folder: str) -> tuple[str, ...]:
    unpadded = re.sub(r"(?<!\d)0+(?=\d)", "", folder.casefold())
    return tuple(each for each in unpadded.split("/") if each.strip("."))


@lru_cache(4096)
def _plain(folder: str) -> tuple[str, ...]:
    return tuple(filter(None, (" ".join(_words(each)) for each in _levels(folder))))
