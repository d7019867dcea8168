import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from layerloom.project import edits
from layerloom.project.graph import Wire
from layerloom.storage.project_file import load_project, save_project
from layerloom.workflows.templates import TEMPLATE_GROUPS, load_template
from tests.helpers import SAMPLE, plants, read_csv, read_idx, shared, write_csv, write_pngs


def trained(cli, *arguments, epochs=None):
    cli("new", "p.layerloom", *arguments)
    options = ["--epochs", epochs] if epochs else []
    return cli("train", "p.layerloom", "--out", "run", "--json", *options).json


def test_templates_are_listed(cli):
    names = [each["name"] for each in cli("templates", "--json").json]
    assert names[:6] == ["xor", "tabular-mlp", "mlp", "lenet5", "small-cnn", "conv-autoencoder"]


@pytest.mark.parametrize("name", TEMPLATE_GROUPS["Start here"])
def test_each_template_checks_and_learns_from_its_own_data(cli, tmp_path, name):
    epochs = None if name in ("xor", "tabular-mlp") else 2
    cli("new", "p.layerloom", "--template", name)
    checked = cli("check", "p.layerloom", "--json").json
    assert checked["problems"] == []
    assert checked["samples"] == dict(load_template(name).data_schema.samples)
    result = cli("train", "p.layerloom", "--json", *(["--epochs", epochs] if epochs else [])).json
    assert result["epochs"] == (epochs or load_template(name).recipe.epochs)
    assert result["seconds"] > 0 and result["samples_per_second"] > 0
    assert list(result["metrics"]) == ["validation", "test", "baseline"]
    assert result["metrics"]["test"]["loss"] < result["metrics"]["baseline"]["loss"] / 2
    assert (tmp_path / result["run"]) == tmp_path / "p.runs" / "run-1"
    assert (tmp_path / "p.runs/run-1/weights.safetensors").exists()


def test_predictions_on_png_files_give_the_test_score(cli, predicted, tmp_path):
    result = trained(cli, "--template", "lenet5", "--data", SAMPLE, epochs=3)
    images, labels = read_idx(SAMPLE, "t10k")
    rows = predicted(write_pngs(tmp_path / "pngs", images))
    names = (SAMPLE / "classes.txt").read_text().splitlines()
    assert [row["file"] for row in rows] == [f"{index:05d}.png" for index in range(1000)]
    accuracy = np.mean([row["prediction"] == names[n] for row, n in zip(rows, labels, strict=True)])
    assert accuracy == pytest.approx(result["metrics"]["test"]["accuracy"], abs=0.002)
    assert accuracy > 0.7
    assert sum(float(rows[0][f"p_{name}"]) for name in names) == pytest.approx(1)


def test_a_name_with_brackets_is_no_pattern(cli, tmp_path):
    write_csv(tmp_path / "data[1].csv", plants(60))
    write_csv(tmp_path / "data1.csv", plants(90))
    cli("new", "p.layerloom", "--data", "data[1].csv")
    assert sum(cli("check", "p.layerloom", "--json").json["samples"].values()) == 60


def test_penguins_reach_95_percent(cli):
    data = shared("tables/penguins.csv")
    result = trained(cli, "--template", "tabular-mlp", "--data", data, "--target", "species")
    assert result["metrics"]["test"]["accuracy"] >= 0.95


def test_a_table_to_predict_may_differ_from_the_training_table(
    cli, predicted, tmp_path, plants_csv
):
    trained(cli, "--data", plants_csv, "--target", "kind")
    expected = predicted(plants_csv)
    assert [row["prediction"] for row in expected] == [row[4] for row in plants()[1:]]
    forms = {
        "reordered, without the target, with more": [["x", *row[3::-1]] for row in plants()],
        "no header": plants()[1:],
        "no header or target": [row[:4] for row in plants()[1:]],
        "other case": [[name.upper() for name in plants()[0]], *plants()[1:]],
    }
    for form, rows in forms.items():
        assert predicted(write_csv(tmp_path / "in.csv", rows)) == expected, form
    odd = write_csv(tmp_path / "in.csv", [plants()[0][:4], [1200, "", "peat", 7900]])
    assert "'peat'" in cli("predict", "run", odd, "--out", "out.csv").err
    assert [row["prediction"] for row in read_csv("out.csv")] == ["fern"]


def test_bad_input_to_predict_is_named_and_the_last_result_is_kept(
    cli, predicted, tmp_path, plants_csv, pictures
):
    trained(cli, "--data", plants_csv, epochs=1)
    expected = predicted(plants_csv)
    lacking = write_csv(tmp_path / "a.csv", [row[1:] for row in plants()])
    wordy = write_csv(tmp_path / "b.csv", [*plants(3), ["tall", 1, "clay", 1, ""]])
    for path, words in {
        lacking: "no column 'height'",
        wordy: "row 4 of the data: 'tall' in the column 'height'",
        pictures: "holds images",
        "nowhere.csv": "nowhere.csv",
    }.items():
        assert words in cli("predict", "run", path, "--out", "out.csv", status=1).err
    assert "--force" in cli("predict", "run", plants_csv, "--out", wordy, status=1).err
    own = write_csv(tmp_path / "c.csv", plants())
    assert "never replaced" in cli("predict", "run", own, "--out", own, "--force", status=1).err
    assert read_csv("out.csv") == expected


def test_regression_is_in_original_units_and_a_target_may_be_a_number(cli, predicted, plants_csv):
    trained(cli, "--data", plants_csv, "--target", "4")
    found = [float(row["prediction"]) for row in predicted(plants_csv)]
    assert found == pytest.approx([row[3] for row in plants()[1:]], rel=0.05)


def test_several_targets_each_get_an_output(cli, predicted, plants_csv):
    result = trained(
        cli, "--data", plants_csv, "--target", "kind", "--target", "weight", epochs=150
    )
    assert result["metrics"]["test"]["kind.accuracy"] > 0.9
    first = predicted(plants_csv)[0]
    assert first["prediction_kind"] == "fern"
    assert float(first["prediction_weight"]) == pytest.approx(plants()[1][3], rel=0.05)


def test_class_names_stay_text_in_a_spreadsheet(cli, predicted, tmp_path):
    rows = [["x", "y"], *([i % 2 + i / 100, ("=1+1", "-1")[i % 2]] for i in range(40))]
    trained(cli, "--data", write_csv(tmp_path / "t.csv", rows))
    assert [row["prediction"] for row in predicted("t.csv")[:2]] == ["'=1+1", "-1"]


def test_an_autoencoder_is_fitted_to_colour_images_of_an_odd_size(cli, tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (20, 13, 18, 3), np.uint8)
    trained(
        cli,
        "--template",
        "conv-autoencoder",
        "--data",
        write_pngs(tmp_path / "d", images),
        epochs=1,
    )
    cli("predict", "run", "d", "--out", "out.csv", "--images", "drawn")
    drawn = np.asarray(Image.open("drawn/00000.png"), float)
    error = np.sqrt(np.mean((drawn - images[0]) ** 2))
    assert float(read_csv("out.csv")[0]["reconstruction_error"]) == pytest.approx(error, abs=0.5)
    # A row without an image gets no picture, least of all at the path that it names.
    write_csv(tmp_path / "rows.csv", [["image"], ["d/00000.png"], [tmp_path / "gone.png"]])
    cli("predict", "run", "rows.csv", "--out", "some.csv", "--images", "some")
    assert not (tmp_path / "gone.png").exists()
    assert [each.name for each in (tmp_path / "some").rglob("*.png")] == ["00000.png"]


def test_a_table_can_be_reconstructed(cli, plants_csv):
    scores = trained(cli, "--data", plants_csv, "--task", "reconstruct", epochs=100)["metrics"]
    assert scores["test"]["rmse"] < scores["baseline"]["rmse"] / 2


def test_a_template_that_cannot_fit_the_data_writes_nothing(cli, tmp_path, plants_csv):
    outcome = cli("new", "p.layerloom", "--template", "lenet5", "--data", plants_csv, status=1)
    assert "conv1 works on images" in outcome.err
    assert not (tmp_path / "p.layerloom").exists()


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda p: edits.connect(p, Wire(source="relu2", target="conv1")), "conv1 is in a cycle"),
        (lambda p: edits.remove(p, ["relu1"]), "pool1 has no wire into it"),
        (
            lambda p: edits.dissolve(p, "flatten1"),
            "linear1 needs a flat list of values but gets 16×5×5",
        ),
    ],
)
def test_a_broken_graph_stops_check_train_and_export_with_its_place(cli, tmp_path, damage, words):
    path = tmp_path / "p.layerloom"
    save_project(damage(load_template("lenet5")), path)
    before = path.read_bytes()
    (problem,) = cli("check", path, "--json", status=1).json["problems"]
    assert problem["message"].startswith(words) and words.startswith(problem["node"])
    assert words in cli("train", path, status=1).err
    assert words in cli("export", path, "--format", "python", "--out", "e", status=1).err
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_missing_data_is_named_and_the_graph_still_checks(cli, plants_csv):
    cli("new", "p.layerloom", "--data", plants_csv)
    parameters = cli("check", "p.layerloom", "--json").json["parameters"]
    plants_csv.unlink()
    checked = cli("check", "p.layerloom", "--json", status=1).json
    assert checked["parameters"] == parameters
    assert str(plants_csv) in checked["problems"][0]["message"]
    assert str(plants_csv) in cli("train", "p.layerloom", status=1).err


def test_data_that_changed_after_new_is_trained_as_it_is_now(cli, predicted, tmp_path, plants_csv):
    cli("new", "p.layerloom", "--data", plants_csv)
    write_csv(plants_csv, [*plants(), *[[1, 1, "peat", 1, "cactus"]] * 9])
    cli("train", "p.layerloom", "--out", "run", "--epochs", 1)
    assert "p_cactus" in predicted(plants_csv)[0]
    assert load_project(tmp_path / "run/project.layerloom").recipe.epochs == 1


def test_nothing_is_overwritten_unasked(cli, tmp_path):
    trained(cli, "--template", "xor", epochs=1)
    (tmp_path / "m.safetensors").write_text("mine")
    assert "already exists" in cli("new", "p.layerloom", "--template", "mlp", status=1).err
    assert "already exists" in cli("train", "p.layerloom", "--out", "run", status=1).err
    export = ["export", "run", "--format", "safetensors", "--out", "m.safetensors"]
    assert "--force" in cli(*export, status=1).err
    assert (tmp_path / "m.safetensors").read_text() == "mine"
    cli(*export, "--force")


def test_mistakes_give_one_paragraph_and_the_right_status(cli, tmp_path):
    trained(cli, "--template", "xor", epochs=1)
    (tmp_path / "cut.layerloom").write_bytes((tmp_path / "p.layerloom").read_bytes()[:300])
    (tmp_path / "run/weights.safetensors").write_bytes(b"short")
    for arguments, words in [
        (["check", "cut.layerloom"], "cut.layerloom is damaged at line"),
        (["check", "absent.layerloom"], "absent.layerloom: "),
        (["new", "q.layerloom", "--template", "lenet"], "Choose from xor"),
        (["train", "p.layerloom", "--device", "tpu"], "no device 'tpu'"),
        (["predict", ".", "x.csv", "--out", "y.csv"], "is not a run"),
        (["export", "run", "--format", "python", "--out", "e"], "weights.safetensors is damaged"),
    ]:
        message = cli(*arguments, status=1).err
        assert words in message and message.count("\n") == 1
    cli("train", "p.layerloom", "--epochs", "0", status=2)
    cli("export", "run", "--format", "gif", "--out", "e", status=2)


def test_doctor_says_why_there_is_no_gpu(cli):
    found = cli("doctor", "--json").json
    assert (found["why_no_gpu"] is None) == (len(found["devices"]) > 1)
    assert found["versions"]["torch"] in cli("doctor").out


@pytest.mark.parametrize(
    "command", ["--help", "templates", "check p.layerloom", "new q.layerloom --template xor"]
)
def test_quick_commands_import_neither_torch_nor_qt(cli, command):
    cli("new", "p.layerloom", "--template", "xor")
    blocked = "import sys; sys.modules.update(torch=None, PySide6=None)"
    script = f"{blocked}; from layerloom_gui.launch import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", script, *command.split()], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
