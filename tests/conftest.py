import json
import os
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from layerloom.cli.app import main
from tests.helpers import SAMPLE, plants, read_csv, read_idx, write_csv, write_pngs
from tests.servers import serving

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    os.environ["LAYERLOOM_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run a command in `tmp_path` and require its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["layerloom", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        outcome = Outcome(ended.value.code or 0, *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture
def fit(cli):
    """Make p.layerloom from the data, train it into `run`, and give the scores."""

    def run(path, *options, epochs):
        cli("new", "p.layerloom", "--data", path, *options)
        trained = cli("train", "p.layerloom", "--out", "run", "--epochs", epochs, "--json")
        return trained.json["metrics"]

    return run


@pytest.fixture
def predicted(cli):
    def run(path):
        cli("predict", "run", path, "--out", "out.csv")
        return read_csv("out.csv")

    return run


@pytest.fixture
def plants_csv(tmp_path):
    return write_csv(tmp_path / "plants.csv", plants())


@pytest.fixture
def pictures(tmp_path):
    """A folder for each of three classes of clothes."""
    images, labels = read_idx(SAMPLE, "t10k")
    chosen = (labels < 2) | (labels == 9)
    names = [{0: "shirt", 1: "trousers", 9: "boot"}[label] for label in labels[chosen][:120]]
    return write_pngs(tmp_path / "pictures", images[chosen][:120], names)


@pytest.fixture
def photos(tmp_path):
    """Few and large enough to be given a pretrained network."""
    pixels = np.random.default_rng(0).integers(0, 128, (12, 90, 100, 3), np.uint8)
    pixels[::2, ..., 0] += 127
    return write_pngs(tmp_path / "photos", pixels, ["red", "grey"] * 6)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A server on this computer in place of the Hugging Face Hub and of the data sets' hosts."""
    from huggingface_hub import constants

    with serving() as server:
        template = server.address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", server.address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache" / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("LAYERLOOM_MIRROR", server.address)
        monkeypatch.setenv("LAYERLOOM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
