"""Bundled data, and downloads from a server on this computer."""

import functools
import hashlib
import io
import socket
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from sklearn import datasets

from layerloom.data.builtin import downloads
from layerloom.data.builtin.origins import real_set, usual_settings
from layerloom.data.loading import load_dataset
from layerloom.project.data_settings import BundledOrigin
from layerloom.workflows.templates import TEMPLATE_GROUPS, load_template
from tests.helpers import SAMPLE, shared


def built_in(name):
    return load_dataset(usual_settings(BundledOrigin(name=name)))


@pytest.mark.parametrize(
    "name", ["iris", "wine", "breast-cancer", "diabetes", "linnerud", "digits"]
)
def test_scikit_learns_sets(name):
    options = {"scaled": False} if name == "diabetes" else {}
    expected = getattr(datasets, f"load_{name.replace('-', '_')}")(**options)
    inputs, targets = built_in(name).fields.values()
    scale = 255 / 16 if name == "digits" else 1
    np.testing.assert_allclose(
        inputs.reshape(len(inputs), -1), expected.data * scale, 1e-6, 0.5 * (scale > 1)
    )
    wanted = 1 - expected.target if name == "breast-cancer" else expected.target
    assert np.array_equal(targets.ravel(), wanted.ravel())


def test_every_network_template_names_a_real_set():
    for group in ("Images", "Sequences", "Autoencoders", "Graphs"):
        # There is no download of SMILES or of triples.
        for name in set(TEMPLATE_GROUPS[group]) - {"molecules", "knowledge-graph"}:
            assert real_set(load_template(name).data.origin) in downloads.DOWNLOADS, name


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Publish a set's files, with their checksums in place of the real ones."""
    handler = functools.partial(Quiet, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("LAYERLOOM_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("LAYERLOOM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")

        def publish(name, *contents, checked=True):
            wanted = downloads.DOWNLOADS[name]
            files = dict(zip(wanted.checksums, contents, strict=True))
            (folder := tmp_path / "served" / name).mkdir(parents=True)
            for file, content in files.items():
                (folder / file).write_bytes(content)
            if checked:
                sums = {
                    file: hashlib.sha256(content).hexdigest() for file, content in files.items()
                }
                monkeypatch.setitem(downloads.DOWNLOADS, name, replace(wanted, checksums=sums))

        yield publish
        server.shutdown()


def clothes():
    return [(SAMPLE / name).read_bytes() for name in downloads.DOWNLOADS["mnist"].checksums]


def archive(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz", compresslevel=1) as opened:
        for name, content in files.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            opened.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def kept(tmp_path):
    return [each for each in (tmp_path / "cache").rglob("*") if each.is_file()]


def test_a_set_is_fetched_on_request_and_only_then(cli, serve, tmp_path, monkeypatch):
    serve("fashion-mnist", *clothes())
    assert "31 MB" in cli("download").out
    assert (
        "3,400 train"
        in cli("new", "p.layerloom", "--template", "lenet5", "--data", "fashion-mnist").out
    )
    assert "Sneaker" in built_in("fashion-mnist").schema.fields[1].classes
    built_in("iris")
    monkeypatch.setenv("LAYERLOOM_CACHE", str(tmp_path / "another computer"))
    assert "layerloom download fashion-mnist" in cli("check", "p.layerloom", status=1).err
    cli("download", "fashion-mnist")
    cli("check", "p.layerloom")


def test_a_wrong_or_absent_file_is_not_kept(cli, serve, tmp_path):
    assert "404" in cli("download", "mnist", status=1).err
    serve("mnist", *clothes(), checked=False)
    assert "fails its check" in cli("download", "mnist", status=1).err
    assert not kept(tmp_path)


def test_offline(cli, serve, monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setenv("LAYERLOOM_MIRROR", f"http://127.0.0.1:{silent.getsockname()[1]}")
        message = cli("new", "p.layerloom", "--data", "cifar-10", status=1).err
    assert "may be offline" in message


def test_cifar_is_read_from_its_binary_records(serve):
    records = np.random.default_rng(0).integers(0, 2, (30, 3073), np.uint8)
    batches = {
        "data_batch_1": records[:10],
        "data_batch_2": records[10:20],
        "test_batch": records[20:],
    }
    files = {f"cifar-10-batches-bin/{name}.bin": each.tobytes() for name, each in batches.items()}
    serve("cifar-10", archive(files | {"cifar-10-batches-bin/batches.meta.txt": b"bird\ncat\n\n"}))
    downloads.download("cifar-10")
    dataset = built_in("cifar-10")
    assert np.array_equal(dataset.fields["image"].reshape(30, -1), records[:, 1:])
    assert [dataset.class_name(n) for n in range(30)] == [("bird", "cat")[n] for n in records[:, 0]]
    assert dataset.splits.test.tolist() == list(range(20, 30))


def test_pets_are_paired_with_their_trimaps(serve):
    def picture(value, kind):
        Image.new("L", (8, 8), value).save(stream := io.BytesIO(), kind)
        return stream.getvalue()

    photos = {f"images/cat_{n}.jpg": picture(40 * n, "JPEG") for n in range(6)}
    masks = {
        f"annotations/trimaps/{dot}cat_{n}.png": picture(1 + n % 3, "PNG")
        for n in range(6)
        for dot in ("", "._")
    }
    serve("oxford-pets", archive(photos | {"images/cat_0.mat": b""}), archive(masks))
    downloads.download("oxford-pets")
    assert built_in("oxford-pets").fields["mask"][:, 0, 0].tolist() == [0, 1, 2, 0, 1, 2]


def test_cora_is_checked_by_its_size(cli, serve, tmp_path):
    papers = "".join(f"{10 + n}\t" + "0\t1\t" * 716 + f"1\tkind{n % 7}\n" for n in range(2708))
    cites = "".join(f"{10 + n % 2708}\t{10 + n // 3}\n" for n in range(5429))
    serve("cora", archive({"cora/cora.content": papers.encode()}), checked=False)
    assert "fails its check" in cli("download", "cora", status=1).err
    (tmp_path / "served/cora/cora.tgz").write_bytes(
        archive({"cora/cora.content": papers.encode(), "cora/cora.cites": cites.encode()})
    )
    cli("download", "cora")
    assert built_in("cora").fields["nodes"].shape == (2708, 1433)


@pytest.mark.parametrize(
    ("name", "place", "kind"),
    [
        ("sms-spam", "text/SMSSpamCollection", "table"),
        ("shakespeare", "text/tinyshakespeare.txt", "text"),
        ("temperatures", "timeseries/daily-min-temperatures.csv", "series"),
    ],
)
def test_real_files_pass_their_checksums(serve, name, place, kind):
    serve(name, shared(place).read_bytes(), checked=False)
    downloads.download(name)
    assert built_in(name).kind.name == kind


def test_mutag_is_unzipped(serve):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as zipped:
        for file in shared("graphs/MUTAG").iterdir():
            zipped.writestr(f"MUTAG/{file.name}", file.read_bytes())
    serve("mutag", stream.getvalue())
    downloads.download("mutag")
    assert sum(map(len, built_in("mutag").splits)) == 188
