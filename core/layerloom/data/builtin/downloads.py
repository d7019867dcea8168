"""Well-known data sets, fetched only on request and checked before they are kept."""

import csv
import io
import os
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

import layerloom_resources
from layerloom.data.builtin.generated import write_table
from layerloom.data.caches import cache_folder
from layerloom.data.fetching import CHUNK_BYTES, PATIENCE_SECONDS, Meter, fetch
from layerloom.project.data_settings import ImageOptions
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import replacing
from layerloom.runtime.base.progress import report

_GITHUB = "https://raw.githubusercontent.com/"
_IDX_NAMES = [
    f"{p}-{k}-ubyte.gz" for p in ("train", "t10k") for k in ("images-idx3", "labels-idx1")
]


def _move(files: list[Path], folder: Path) -> None:
    for file in files:
        shutil.move(file, folder)


def _fashion(files: list[Path], folder: Path) -> None:
    _move(files, folder)
    shutil.copy(layerloom_resources.FOLDER / "fashion-mnist-sample" / "classes.txt", folder)


def _members(archive: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    with tarfile.open(archive) as opened:
        for member in opened:
            report("Unpacking")
            if member.isfile() and (content := opened.extractfile(member)):
                yield PurePosixPath(member.name), content.read()


def _cifar(files: list[Path], folder: Path) -> None:
    found = {name.name: content for name, content in _members(files[0])}
    classes, arrays = np.array(found["batches.meta.txt"].decode().split()), {}
    for part, start in (("train", "data_batch"), ("test", "test_batch")):
        content = b"".join(found[name] for name in sorted(found) if name.startswith(start))
        records = np.frombuffer(content, np.uint8).reshape(-1, 1 + 3 * 32 * 32)
        arrays[f"image_{part}"] = records[:, 1:].reshape(-1, 3, 32, 32)
        arrays[f"label_{part}"] = classes[records[:, 0]]
    np.savez(folder / "cifar-10.npz", allow_pickle=False, **arrays)


def _pets(files: list[Path], folder: Path) -> None:
    places = {("images", ".jpg"): folder / "images", ("trimaps", ".png"): folder / "masks"}
    for name, content in (member for file in files for member in _members(file)):
        if (place := places.get((name.parent.name, name.suffix))) and name.name[0] != ".":
            place.mkdir(exist_ok=True)
            (place / name.name).write_bytes(content)


def _mutag(files: list[Path], folder: Path) -> None:
    with zipfile.ZipFile(files[0]) as archive:
        for name in (each for each in archive.namelist() if "/MUTAG_" in each):
            (folder / PurePosixPath(name).name).write_bytes(archive.read(name))


def _cora(files: list[Path], folder: Path) -> None:
    found = {name.name: content for name, content in _members(files[0])}
    nodes, edges = (
        list(csv.reader(io.StringIO(found.get(f"cora.{part}", b"").decode()), delimiter="\t"))
        for part in ("content", "cites")
    )
    # Its makers publish no checksum, so its well-known size stands in for one.
    if (len(nodes), len(edges), set(map(len, nodes))) != (2708, 5429, {1435}):
        raise ValueError("it is not the 2,708 papers and 5,429 citations of Cora")
    write_table(folder / "nodes.csv", ["id", *(f"word {n}" for n in range(1433)), "label"], nodes)
    write_table(folder / "edges.csv", ["target", "source"], edges)


@dataclass(frozen=True)
class Download:
    title: str
    megabytes: int
    address: str
    checksums: dict[str, str | None]  # by file
    unpack: Callable[[list[Path], Path], None] = _move
    settings: dict[str, object] = field(default_factory=dict)  # how it is usually read


def _idx(*checksums: str) -> dict[str, str | None]:
    return {name: f"md5:{each}" for name, each in zip(_IDX_NAMES, checksums, strict=True)}


# fmt: off
DOWNLOADS = {
    "mnist": Download(
        "MNIST", 12, "https://ossci-datasets.s3.amazonaws.com/mnist/",
        _idx("f68b3c2dcbeaaa9fbdd348bbdeb94873", "d53e105ee54ea40749a09fcbcd1e9432",
             "9fb629c4189551a2d022fa330f9573f3", "ec29112dd5afa0611ce80d1b7f02629c"),
    ),
    "fashion-mnist": Download(
        "Fashion-MNIST", 31, f"{_GITHUB}zalandoresearch/fashion-mnist/master/data/fashion/",
        _idx("8d4fb7e6c68d591d4c3dfef9ec88bf0d", "25c81989df183df01b3e8a0aad5dffbe",
             "bef4ecab320f06d8554ea6380940ec79", "bb300cfdad3c16e7a12a480ee83cd310"),
        _fashion,
    ),
    "cifar-10": Download(
        "CIFAR-10", 170, "https://www.cs.toronto.edu/~kriz/",
        {"cifar-10-binary.tar.gz": "md5:c32a1d4ab5d03f1284b67883e8d87530"}, _cifar,
    ),
    "oxford-pets": Download(
        "Oxford-IIIT Pet", 810, "https://www.robots.ox.ac.uk/~vgg/data/pets/data/",
        {"images.tar.gz": "md5:5c4f3ee8e5d25df40f4fd59a7f44e54c",
         "annotations.tar.gz": "md5:95a8c909bbe2e81eed6a22bccdf3f68f"}, _pets,
        {"images": ImageOptions(patch="off")},
    ),
    "sms-spam": Download(
        "SMS Spam Collection", 1,
        f"{_GITHUB}maze-runnar/SMS-spam-detection/fc58dd2f68434dfb55ad1fc3f9a6544f332f9732/"
        "smsspamcollection/",
        {"SMSSpamCollection": "7d039a24a6083ed9ef0f806ebad56bbb976e3aeb8de05669173bfdc4996c239d"},
    ),
    "shakespeare": Download(
        "Tiny Shakespeare", 1,
        f"{_GITHUB}karpathy/char-rnn/6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/data/tinyshakespeare/",
        {"input.txt": "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed"},
        settings={"task": "generate"},
    ),
    "temperatures": Download(
        "Melbourne temperatures", 1,
        f"{_GITHUB}jbrownlee/Datasets/d20fcb6402ae34e653d4513b00f39257bb37ed7f/",
        {"daily-min-temperatures.csv":
         "8b9de63ed6789492bf497625e7f9beb96a63d367b4b0a21754006f749fa5e5da"},
        settings={"task": "forecast"},
    ),
    "cora": Download(
        "Cora", 1, "https://linqs-data.soe.ucsc.edu/public/lbc/", {"cora.tgz": None}, _cora,
    ),
    "mutag": Download(
        "MUTAG", 1, "https://www.chrsmrrs.com/graphkerneldatasets/",
        {"MUTAG.zip": "c419bdc853c367d2d83da4973c45100954ae15e10f5ae2cddde6ca431f8207f6"}, _mutag,
    ),
}
# fmt: on


def downloaded(name: str) -> Path | None:
    """The set's one file, or its folder; None until it has been fetched."""
    folder = cache_folder("downloads") / name
    files = list(folder.iterdir()) if folder.is_dir() else []
    return folder if files[1:] else next(iter(files), None)


def download(name: str) -> None:
    """Nothing is kept unless all of it arrives and is right."""
    if downloaded(name):
        return
    wanted, mirror = DOWNLOADS[name], os.environ.get("LAYERLOOM_MIRROR")
    address = f"{mirror.rstrip('/')}/{name}/" if mirror else wanted.address
    with replacing(cache_folder("downloads") / name) as folder:
        folder.mkdir()
        job = partial(_retrieve, wanted, address, folder.with_name("arriving"))
        files = fetch(wanted.title, wanted.megabytes, address, job)
        try:
            wanted.unpack(files, folder)
        except (ValueError, tarfile.TarError, EOFError) as error:
            raise _not_as_published(wanted, address) from error


def _retrieve(wanted: Download, address: str, folder: Path, meter: Meter) -> list[Path]:
    import pooch
    import requests

    pooch.get_logger().setLevel("ERROR")
    get = pooch.HTTPDownloader(progressbar=meter, chunk_size=CHUNK_BYTES, timeout=PATIENCE_SECONDS)
    try:
        return [
            Path(pooch.retrieve(address + file, checksum, file, folder, downloader=get))
            for file, checksum in wanted.checksums.items()
        ]
    except requests.RequestException:
        raise  # Some of these are ValueErrors too.
    except ValueError as error:
        raise _not_as_published(wanted, address) from error


def _not_as_published(wanted: Download, address: str) -> UserError:
    return UserError(
        f"What arrived from {address} is not {wanted.title} as published: it fails its check, and "
        "was not kept. Try again."
    )
