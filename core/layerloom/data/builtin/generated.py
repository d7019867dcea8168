"""Small made-up data sets, each written as the files that a user would have.

The same settings always give the same data.
"""

import csv
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from layerloom.data.builtin.generated_graphs import compounds, families
from layerloom.data.builtin.generated_language import write_dates, write_names
from layerloom.data.builtin.generated_sounds import write_sounds, write_speech, write_words
from layerloom.project.data_settings import GeneratedOrigin, Point
from layerloom.runtime.model.source import Array

Writer = Callable[[GeneratedOrigin, Generator, Path], Path]


def write_generated(origin: GeneratedOrigin, folder: Path) -> Path:
    return _WRITERS.get(origin.pattern, _points)(origin, np.random.default_rng(0), folder)


def write_table(path: Path, header: Sequence[object], rows: Iterable[Sequence[object]]) -> Path:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def _columns(folder: Path, **columns: Array) -> Path:
    values = (each.round(5).tolist() for each in columns.values())
    return write_table(folder / "data.csv", list(columns), zip(*values, strict=True))


def _points(origin: GeneratedOrigin, _: Generator, folder: Path) -> Path:
    return write_table(folder / "data.csv", ["x1", "x2", "label"], points_of(origin))


def points_of(origin: GeneratedOrigin) -> list[Point]:
    if origin.points:
        return list(origin.points)
    random = np.random.default_rng(0)
    index, along = np.arange(origin.samples), random.random(origin.samples)
    label = index % {"blobs": 3, "ring": 8}.get(origin.pattern, 2)
    # Each point is a complex number, which makes turning and mirroring one multiplication.
    turn, corner = 0.15 + 1.6 * np.sqrt(along), index // 2 % 2
    points = {
        "xor": corner + 1j * (corner ^ label),
        "circles": (1 + label) * np.exp(2j * np.pi * along),
        "moons": (1 - 2 * label) * (np.exp(1j * np.pi * along) - 0.5 - 0.25j),
        "spirals": (1 - 2 * label) * 2 * turn * np.exp(2j * np.pi * turn),
        "blobs": 0.5 * np.exp(2j * np.pi * label / 3),
        "ring": 2 * np.exp(2j * np.pi * label / 8),
    }[origin.pattern]
    x1, x2 = (
        np.stack([points.real, points.imag]) + random.normal(0, origin.noise, (origin.samples, 2)).T
    )
    return list(zip(x1.round(5).tolist(), x2.round(5).tolist(), label.tolist(), strict=True))


def _curve(origin: GeneratedOrigin, random: Generator, folder: Path) -> Path:
    """A wave; for "two-branches", a quarter of the points lie far above it."""
    x = random.uniform(-3, 3, origin.samples)
    y = np.sin(2 * x) + x / 3 + random.normal(0, origin.noise, origin.samples)
    if origin.pattern == "two-branches":
        y[random.random(origin.samples) < 0.25] += 5
    return _columns(folder, x=x, y=y)


def _seasons(origin: GeneratedOrigin, random: Generator, folder: Path) -> Path:
    angle = 2 * np.pi * np.arange(origin.samples)
    level = 20 + 6 * np.sin(angle / 91) + 3 * np.sin(angle / 7)
    return _columns(folder, demand=level + random.normal(0, 3 * origin.noise, origin.samples))


_THINGS = ("the film", "this book", "our hotel", "the food", "that song", "the ending")
_VERDICTS = (("dull", "awful", "poor", "tedious"), ("lovely", "great", "superb", "moving"))
_OPENINGS = ("", "", "honestly", "to my mind", "after all that", "my friends agree that")


def _review(random: Generator) -> tuple[str, int]:
    """The clause after "but" decides, and "not" turns it round, so word order matters."""

    def clause(liked: int) -> str:
        negated = int(random.random() < 0.35)
        verdict = ("not " if negated else "") + random.choice(_VERDICTS[liked ^ negated])
        return f"{random.choice(_THINGS)} was {verdict}"

    liked = int(random.integers(2))
    before = f"{clause(1 - liked)} but" if random.random() < 0.5 else ""
    return " ".join(filter(None, [random.choice(_OPENINGS), before, clause(liked)])), liked


def _reviews(origin: GeneratedOrigin, random: Generator, folder: Path) -> Path:
    reviews = (_review(random) for _ in range(origin.samples))
    rows = ((text, ("negative", "positive")[liked]) for text, liked in reviews)
    return write_table(folder / "data.csv", ["review", "opinion"], rows)


def _sentences(origin: GeneratedOrigin, random: Generator, folder: Path) -> Path:
    lines = (f"{_review(random)[0].capitalize()}.\n" for _ in range(origin.samples))
    (folder / "data.txt").write_text("".join(lines), encoding="utf-8")
    return folder / "data.txt"


def _recall(origin: GeneratedOrigin, random: Generator, folder: Path) -> Path:
    """The first letter is the answer, and `delay` others follow it."""
    keys = random.choice(list("ABCD"), origin.samples)
    rows = ((key + "".join(random.choice(list("stuvwxyz"), origin.delay)), key) for key in keys)
    return write_table(folder / "data.csv", ["letters", "first"], rows)


_SHAPES = ("disc", "square", "triangle")
_SIDE = 32


def _draw(mask: Image.Image, shape: int, random: Generator) -> None:
    radius = int(random.integers(4, 7))
    x, y = random.integers(radius, _SIDE - radius, 2).tolist()
    pen, box = ImageDraw.Draw(mask), (x - radius, y - radius, x + radius, y + radius)
    if _SHAPES[shape] == "triangle":
        pen.polygon([(x, box[1]), (box[0], box[3]), box[2:]], fill=85 * (shape + 1))
    else:
        (pen.ellipse if _SHAPES[shape] == "disc" else pen.rectangle)(box, fill=85 * (shape + 1))


def _shapes(origin: GeneratedOrigin, random: Generator, folder: Path) -> Path:
    """One shape anywhere, in a folder for each kind; for "masks", two and their mask."""
    has_masks = origin.pattern == "masks"
    for index in range(origin.samples):
        mask = Image.new("L", (_SIDE, _SIDE))
        for shape in random.integers(3, size=2).tolist() if has_masks else [index % 3]:
            _draw(mask, shape, random)
        shade = 0.2 + 0.6 * (np.asarray(mask) > 0) + random.normal(0, origin.noise, mask.size)
        image = Image.fromarray((255 * shade.clip(0, 1)).astype(np.uint8))
        saved = {"images": image, "masks": mask} if has_masks else {_SHAPES[index % 3]: image}
        for name, each in saved.items():
            (folder / "data" / name).mkdir(parents=True, exist_ok=True)
            each.save(folder / "data" / name / f"{index:05d}.png", compress_level=1)
    return folder / "data"


def _communities(origin: GeneratedOrigin, random: Generator, folder: Path) -> Path:
    """Documents mostly cite their own topic, of which their words give only a weak hint."""
    count, topics, words = origin.samples, 4, 40
    topic = np.arange(count) % topics
    is_on_topic = np.arange(words) % topics == topic[:, None]
    uses = random.random((count, words)) < np.where(is_on_topic, 0.25, 0.1)
    rows = ([n, *map(int, uses[n]), "ABCD"[topic[n]]] for n in range(count))
    write_table(
        folder / "data/nodes.csv", ["id", *(f"word{n}" for n in range(words)), "topic"], rows
    )
    sources = np.repeat(np.arange(count), 3)
    targets = random.integers(count // topics, size=len(sources)) * topics + topic[sources]
    strays = random.random(len(sources)) < origin.noise
    targets[strays] = random.integers(count, size=strays.sum())
    write_table(folder / "data/edges.csv", ["source", "target"], zip(sources, targets, strict=True))
    return folder / "data"


def _molecules(origin: GeneratedOrigin, random: Generator, folder: Path) -> Path:
    """Trees of atoms with two N and two O, which are active if an N is bonded to an O."""
    nodes: list[Sequence[object]] = []
    edges: list[Sequence[object]] = []
    graphs = []
    for graph in range(origin.samples):
        atoms = random.permutation(list("NNOO" + "C" * int(random.integers(5, 12))))
        bonds = [(int(random.integers(max(0, n - 3), n)), n) for n in range(1, len(atoms))]
        is_active = any({atoms[a], atoms[b]} == {"N", "O"} for a, b in bonds)
        graphs.append((graph, "active" if is_active else "inert"))
        edges += ((len(nodes) + a, len(nodes) + b) for a, b in bonds)
        nodes += [(len(nodes) + n, graph, atom) for n, atom in enumerate(atoms)]
    write_table(folder / "data/nodes.csv", ["id", "graph", "atom"], nodes)
    write_table(folder / "data/edges.csv", ["source", "target"], edges)
    write_table(folder / "data/graphs.csv", ["id", "activity"], graphs)
    return folder / "data"


def _speech(origin: GeneratedOrigin, random: Generator, folder: Path) -> Path:
    rows = write_speech(origin, random, folder / "data")
    return write_table(folder / "data/transcripts.csv", ["file", "transcript"], rows).parent


def _listed(origin: GeneratedOrigin, random: Generator, folder: Path) -> Path:
    make = compounds if origin.pattern == "compounds" else families
    header, *rows = make(origin.samples, random)
    return write_table(folder / "data.csv", header, rows)


_WRITERS: dict[str, Writer] = {
    "compounds": _listed,
    "families": _listed,
    "wave": _curve,
    "two-branches": _curve,
    "seasons": _seasons,
    "reviews": _reviews,
    "sentences": _sentences,
    "recall": _recall,
    "shapes": _shapes,
    "masks": _shapes,
    "communities": _communities,
    "molecules": _molecules,
    "sounds": write_sounds,
    "words": write_words,
    "dates": write_dates,
    "names": write_names,
    "speech": _speech,
}
