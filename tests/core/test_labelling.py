"""Labels that the project keeps, and what frozen features suggest."""

import shutil

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from layerloom.data.loading import load_dataset
from layerloom.runs.folder import Run
from layerloom.storage.project_file import load_project
from layerloom.workflows.labelling import suggestions
from tests.core.test_transfer import hub_weights
from tests.helpers import data_at, read_csv, write_csv


def as_read(dataset):
    """Each image that is used, with its part of the split and its class."""
    names = dataset.sample_names
    parts = enumerate(dataset.splits)
    return {names[row]: (part, dataset.class_name(row)) for part, rows in parts for row in rows}


def of_project(tmp_path):
    return as_read(load_dataset(load_project(tmp_path / "p.layerloom").data))


@pytest.mark.parametrize("by_sheet", [False, True])
def test_relabelling_moves_no_file_and_keeps_the_split(cli, tmp_path, pictures, by_sheet):
    if by_sheet:
        rows = [[each.name, each.parent.name] for each in pictures.glob("*/*.png")]
        for each in list(pictures.glob("*/*.png")):
            each.rename(pictures / each.name)
        write_csv(pictures / "labels.csv", [["image", "kind"], *rows])
    files = sorted(pictures.rglob("*"))
    cli("new", "p.layerloom", "--data", pictures)
    expected = of_project(tmp_path)
    *changed, gone = list(expected)[::9]
    options = [word for name in changed for word in ("--set", f"{name}=sandal")]
    said = cli("label", "p.layerloom", *options, "--exclude", gone, "--out", "l.csv", "--json").json
    expected |= {name: (expected[name][0], "sandal") for name in changed}
    del expected[gone]
    assert of_project(tmp_path) == expected and sorted(pictures.rglob("*")) == files
    assert (said["classes"]["sandal"], said["excluded"]) == (len(changed), 1)
    assert {e["file"]: list(e.values())[1] for e in read_csv("l.csv")} == {
        name: label for name, (_, label) in expected.items()
    }

    cli("train", "p.layerloom", "--out", "run", "--epochs", 1)
    cli("label", "p.layerloom", "--include", gone)
    run = Run(tmp_path / "run")
    assert "into the run" in cli("label", run.project_path, "--include", gone, status=1).err
    assert as_read(load_dataset(run.project().data, run.encoding())) == expected
    assert gone in of_project(tmp_path)
    assert "no image" in cli("label", "p.layerloom", "--set", "x.png=a", status=1).err


def test_a_folder_is_labelled_from_nothing_and_the_sheet_reads_back(cli, tmp_path, pictures):
    (flat := tmp_path / "flat").mkdir()
    classes = {shutil.copy(e, flat)[-9:]: e.parent.name for e in sorted(pictures.glob("*/*.png"))}
    cli("new", "p.layerloom", "--data", flat)
    found = {}
    for names in (list(classes)[::3], list(classes)[1::3]):
        cli("label", "p.layerloom", *(w for n in names for w in ("--set", f"{n}={classes[n]}")))
        assert found.items() <= (found := of_project(tmp_path)).items(), "no image changes its part"
    assert len(found) == 80 and all(label == classes[n] for n, (_, label) in found.items())
    scores = cli("train", "p.layerloom", "--out", "run", "--epochs", 8, "--json").json["metrics"]
    assert scores["test"]["accuracy"] > 0.7
    cli("label", "p.layerloom", "--out", flat / "labels.csv")
    assert as_read(load_dataset(data_at(flat))) == found


def test_a_suggestion_ignores_the_images_own_label(monkeypatch):
    monkeypatch.setattr(suggestions, "_PENALTIES", (1,))
    random = np.random.default_rng(0)
    features, codes = (
        suggestions.normalised(random.normal(size=(40, 60))),
        random.integers(-1, 3, 40),
    )
    found = suggestions.suggest(features, codes)
    for row in range(40):
        others = np.flatnonzero((codes >= 0) & (np.arange(40) != row))
        ridge = Ridge(fit_intercept=False).fit(features[others], np.eye(3)[codes[others]])
        assert found.classes[row] == ridge.predict(features[[row]]).argmax()
    assert set(found.suspects()) == set(np.flatnonzero((codes >= 0) & (found.classes != codes)))


def test_a_wrong_label_is_the_first_suspect(cli, tmp_path, pictures):
    hub_weights("dinov2")
    for folder in pictures.iterdir():
        for each in sorted(folder.iterdir())[6:]:
            each.unlink()
    boot = next((pictures / "boot").iterdir())
    boot.rename(pictures / "shirt" / boot.name)
    cli("new", "p.layerloom", "--data", pictures)
    first = cli("label", "p.layerloom", "--suspects", 3, "--json").json["suspects"][0]
    assert first == {"file": f"shirt/{boot.name}", "label": "shirt", "suggestion": "boot"}
