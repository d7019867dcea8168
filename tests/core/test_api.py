"""`import layerloom`, held to the command line."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas
import pytest
import torch
from safetensors.torch import load_file

import layerloom
from tests.helpers import ROOT, write_csv

pytestmark = pytest.mark.usefixtures("cli")  # for its working folder


def garden(count=120):
    random = np.random.default_rng(0)
    kinds = random.integers(3, size=count)
    frame = pandas.DataFrame(
        {
            "height": (kinds + random.normal(0, 0.4, count)).round(3),
            "leaves": random.integers(2, 40, count),
            "island": random.choice(["north", "south", None], count),
            "watered": random.random(count) < 0.5,
            "sown": pandas.Timestamp("2020-01-01") + pandas.to_timedelta(np.arange(count), "D"),
            "species": np.array(["Adelie", "=Fern", "007"])[kinds],
        }
    )
    frame.loc[::9, "height"] = np.nan
    return frame


def test_the_manuals_examples_run():
    garden().to_csv("penguins.csv", index=False)
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    names = {}
    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", page)), names)
    assert names["answers"]["prediction"].isin(garden()["species"]).all()
    assert (names["probabilities"].argmax(1).numpy() == (names["x"][:, 0] > 0)).mean() > 0.8
    assert Path("birds-data.parquet").is_file() and Path("layerloom.runs/run-1").is_dir()


def test_a_dataframe_trains_and_predicts_as_its_file_does(cli):
    (frame := garden()).to_csv("garden.csv", index=False)
    cli("new", "p.layerloom", "--data", "garden.csv", "--target", "species")
    cli("train", "p.layerloom", "--out", "theirs", "--epochs", 3)
    cli("predict", "theirs", "garden.csv", "--out", "answers.csv")
    run = layerloom.train(layerloom.new(frame, "species"), "ours", epochs=3)
    weights = (load_file(f"{each}/weights.safetensors") for each in ("ours", "theirs"))
    torch.testing.assert_close(*weights)
    expected = pandas.read_csv("answers.csv", dtype={"prediction": str})
    expected["prediction"] = expected["prediction"].str.lstrip("'")
    for source in (frame, "garden.csv", frame.drop(columns="species").to_numpy(), dict(frame)):
        pandas.testing.assert_frame_equal(layerloom.load("theirs").predict(source), expected)
    some = frame.iloc[[7, 3, 90], ::-1]
    pandas.testing.assert_frame_equal(run.predict(some), expected.iloc[[7, 3, 90]], atol=1e-5)
    assert set(expected["prediction"]) <= set(frame["species"])


def test_numbers_are_not_read_by_the_training_files_decimal_comma():
    rows = [[f"{n / 8:.3f}".replace(".", ","), n % 7, f"{n},5"] for n in range(60)]
    path = write_csv(Path("german.csv"), [["x", "z", "y"], *rows], delimiter=";")
    project = layerloom.new(path, "y", settings={"roles.x": "number"})
    run = layerloom.train(project, epochs=2)
    found = run.predict([[9 / 8, 2], [np.nan, np.nan]])
    assert len(found) == 2
    assert found["prediction"][0] == pytest.approx(run.predict(path)["prediction"][9], abs=1e-4)


@pytest.mark.parametrize("labels", [[3, 10], [False, True], ["1", "a"]])
def test_classes_come_back_as_they_were_given(labels):
    x = np.random.default_rng(0).normal(size=(200, 2))
    frame = pandas.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": np.take(labels, x.sum(1) > 0)})
    run = layerloom.train(layerloom.new(frame, "y", task="classify"), epochs=15)
    assert (run.predict(frame)["prediction"] == frame["y"]).mean() > 0.9


def test_arrays_of_images():
    images = np.random.default_rng(0).integers(255, size=(60, 12, 12), dtype=np.uint8)
    run = layerloom.train(layerloom.new({"x": images, "y": np.arange(60) % 2}), epochs=1)
    expected = run.module().predict(torch.tensor(images[:5, None]).float())[:, 1].detach()
    assert run.predict(images[:5])["p_1"].tolist() == pytest.approx(expected.tolist(), abs=1e-5)


def test_a_series_is_forecast_from_its_index():
    days = pandas.date_range("2024-01-01", periods=200)
    sales = pandas.Series(np.sin(np.arange(200) * 0.9) + 5, days, name="sales")
    run = layerloom.train(layerloom.new(sales, settings={"series.horizon": 3}), epochs=1)
    sales.rename_axis("date").to_csv("sales.csv")
    pandas.testing.assert_frame_equal(run.predict(sales), run.predict("sales.csv"))


def test_a_question_is_answered_by_its_settings():
    frame = garden().assign(code=["071", "0071", "5"] * 40)
    role = {"roles.code": "category"}
    ((question, answers),) = layerloom.new(frame, "height", settings=role).questions.items()
    assert "code" in question
    for settings in answers.values():
        assert not layerloom.new(frame, "height", settings=role | settings).questions


def test_faults_are_named_and_nothing_is_replaced():
    project = layerloom.new(garden(), "species")
    run = layerloom.train(project, "run", epochs=1)
    Path("p-data.parquet").write_text("mine", encoding="utf-8")
    for fault, words in (
        (lambda: run.predict(garden().drop(columns="leaves")), "no column 'leaves'"),
        (lambda: run.predict(np.ones((2, 2))), "2 columns without names"),
        (lambda: run.predict(garden().head(0)), "no rows"),
        (lambda: layerloom.train(project, "run"), "already exists"),
        (lambda: layerloom.train(project, speed=2), "speed"),
        (lambda: layerloom.new(garden(), task="guess"), "no task 'guess'"),
        (lambda: project.save("p.layerloom"), "p-data.parquet already exists"),
        (lambda: layerloom.load("nowhere"), "is not a run"),
    ):
        with pytest.raises(layerloom.UserError, match=words):
            fault()
    with pytest.warns(UserWarning, match="never learned"):
        run.predict(garden().assign(island="east"))


def test_it_trains_on_any_thread_and_leaves_torchs_random_state_alone():
    state = torch.get_rng_state()
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(layerloom.train, layerloom.new(template="xor"), epochs=1).result()
    assert not run.module().training and torch.equal(torch.get_rng_state(), state)


def test_a_notebook_shows_a_project_and_a_run_with_users_text_as_text():
    project = layerloom.new(garden().rename(columns={"species": "<b>kind"}), "<b>kind")
    page = project._repr_html_()
    assert "<svg" in page and "&lt;b&gt;kind" in page and "<b>kind" not in page
    run = layerloom.train(project, epochs=1)
    assert f"{run.metrics['test']['accuracy']:.1%}" in run._repr_html_()


def test_importing_it_loads_nothing_heavy():
    code = "import sys, layerloom; print({'torch', 'pandas', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
