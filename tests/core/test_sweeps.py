import statistics
from pathlib import Path

import pytest
from safetensors.torch import load_file

from layerloom.experiments.folder import Outcome, Plan, Sweep, Trial
from layerloom.experiments.showing import charts
from layerloom.experiments.space import Span, knobs, mark, usual_values
from layerloom.figures.saving import save_figure
from layerloom.runs.folder import Run
from layerloom.storage.project_file import load_project, save_project
from layerloom.workflows.starting import new_project
from layerloom.workflows.templates import load_template
from tests.helpers import data_at, plants, train, with_recipe, write_csv
from tests.processes import start, wait_for

RATES = "--set", "learning_rate=0.00001..0.3"


@pytest.fixture
def poor(tmp_path, plants_csv):
    project = new_project("tabular-mlp", plants_csv, ["kind"])
    project = with_recipe(project, epochs=5, learning_rate=0.00001)
    save_project(project, tmp_path / "p.layerloom")
    return project


def test_a_search_survives_a_kill_and_improves_a_poor_recipe(cli, tmp_path, poor):
    before = train(poor, tmp_path / "before").report().metrics["validation"]["loss"]
    sweep = Sweep(tmp_path / "p.runs" / "sweep-1")
    process = start("sweep", tmp_path / "p.layerloom", *RATES, "--set", "linear1.units=4,32")
    wait_for(lambda: sweep.run(11).exists, process)
    process.kill()
    process.wait()
    early = sweep.outcome().trials[:10]
    assert 10 <= sweep.outcome().ended < 20
    found = cli("sweep", "p.layerloom", "--resume", "--apply", "--json").json
    assert [each["status"] for each in found["trials"]] == ["finished"] * 20
    assert sweep.outcome().trials[:10] == early
    losses = {n: sweep.run(n).report().metrics["validation"]["loss"] for n in range(1, 21)}
    assert losses[found["best"]] == min(losses.values()) < before / 3
    assert "test" not in found["trials"][0]["metrics"]
    assert next(iter(found["importances"])) == "learning_rate"
    again = train(load_project(Path("p.layerloom")), tmp_path / "after")
    assert again.weights_path.read_bytes() == sweep.run(found["best"]).weights_path.read_bytes()


def test_a_grid_tries_each_point_once_and_outlives_a_failure(cli, poor):
    values = "--set", "optimiser=sgd,adam", "--set", "linear1.units=3,1000000"
    save_project(mark(poor, "linear2.units", "2000"), Path("p.layerloom"))
    trials = cli("sweep", "p.layerloom", "--method", "grid", *values, "--json").json["trials"]
    found = {(t["values"]["optimiser"], t["values"]["linear1.units"], t["status"]) for t in trials}
    ends = (3, "finished"), (1000000, "failed")
    assert len(trials) == 4 and found == {(o, *end) for o in ("sgd", "adam") for end in ends}


def test_pruned_trials_end_early(cli, poor):
    options = "--method", "random", "--trials", 10, "--prune", "--out", "s", "--json"
    trials = cli("sweep", "p.layerloom", *RATES, *options).json["trials"]
    epochs = {t["status"]: Run(Path(f"s/trial-{t['number']}")).report().epochs for t in trials}
    assert epochs["pruned"] < epochs["finished"] == 5


def test_workers_share_a_storage(cli, tmp_path, poor, plants_csv):
    command = "sweep", "p.layerloom", *RATES, "--storage", f"sqlite:///{tmp_path}/s.db", "--json"
    assert "cannot be opened" in cli(*command, "--storage", "nonsense", status=1).err
    assert not Path("p.runs").exists()
    cli(*command, "--trials", 2, "--out", "here")
    trials = cli(*command, "--trials", 3, "--out", "there").json["trials"]
    assert len({each["values"]["learning_rate"] for each in trials}) == 3
    assert [each.name for each in Path("there").glob("trial-*")] == ["trial-3"]
    assert "--storage" in cli("sweep", "p.layerloom", "--resume", "--out", "here", status=1).err
    write_csv(plants_csv, plants(60))
    assert len(cli(*command, "--trials", 1, "--out", "other-data").json["trials"]) == 1


@pytest.mark.parametrize(
    ("target", "metric", "best"), [("kind", "accuracy", max), ("weight", "rmse", min)]
)
def test_a_search_that_rescales_the_loss_is_not_won_by_the_smallest_scale(
    cli, plants_csv, target, metric, best
):
    save_project(new_project("tabular-mlp", plants_csv, [target]), Path("p.layerloom"))
    options = "--method", "grid", "--epochs", 4, "--out", "s", "--json"
    found = cli("sweep", "p.layerloom", "--set", "output.weight=0,1", *options).json
    scores = [Run(Path(f"s/trial-{n}")).report().metrics["validation"][metric] for n in (1, 2)]
    assert found["best"] == 2 and found["trials"][1]["values"] == {"output.weight": 1}
    assert found["metric"] == metric and scores[1] == best(scores)


def test_a_resumed_sweep_keeps_its_options_and_its_data(cli, tmp_path, poor, plants_csv):
    command = "sweep", "p.layerloom", *RATES, "--epochs", 1, "--resume"
    cli(*command, "--trials", 1)
    for other in (["--seeds", 3], ["--set", "epochs=1,2"], ["--method", "grid"], ["--epochs", 2]):
        assert "other options" in cli("sweep", "p.layerloom", "--resume", *other, status=1).err
    write_csv(plants_csv, plants(60))
    assert "The data has changed" in cli(*command, "--trials", 2, status=1).err
    plants_csv.unlink()
    assert "The data is missing" in cli(*command, status=1).err
    moved = data_at(write_csv(tmp_path / "moved.csv", plants()))
    save_project(poor.replace(data=moved), Path("p.layerloom"))
    assert [each["status"] for each in cli(*command, "--json").json["trials"]] == ["finished"] * 2


@pytest.mark.parametrize("over", ["seeds", "folds"])
def test_repeats_give_a_mean_and_a_band(cli, poor, over):
    found = cli("sweep", "p.layerloom", f"--{over}", 3, "--out", "s", "--json").json
    runs = [(sweep := Sweep(Path("s"))).run(number) for number in (1, 2, 3)]
    varied = [(run.project().recipe.seed, run.project().data.split.fold) for run in runs]
    assert varied == sorted(set(varied))
    assert len({str(load_file(run.weights_path)) for run in runs}) == 3
    losses = [run.report().metrics["test"]["loss"] for run in runs]
    assert found["spreads"]["test"]["loss"] == pytest.approx(
        [statistics.mean(losses), statistics.stdev(losses)]
    )
    chart = charts(sweep, sweep.plan(), sweep.outcome())["loss"]
    firsts = [next(r for r in run.history() if r.part == "train").scores["loss"] for run in runs]
    band = chart.series[0]
    assert band.y[-1] - band.y[0] == pytest.approx(2 * statistics.stdev(firsts))
    save_figure(chart, Path("band.svg"))
    assert "opacity: 0.2" in Path("band.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("learning_rat=1,2", "'learning_rate'"),
        ("learning_rate", "needs a list"),
        ("learning_rate=1..0.1", "up to a larger one"),
        ("optimiser=sgd..adam", "from a number"),
        ("weight_decay=0..1:log", "above 0"),
        ("linear1.units=0,4", "whole number"),
    ],
)
def test_bad_values_are_refused_before_anything_is_written(cli, poor, setting, complaint):
    assert complaint in cli("sweep", "p.layerloom", "--set", setting, status=1).err
    assert not Path("p.runs").exists()


@pytest.mark.parametrize("template", ["resnet18", "transformer", "vae"])
def test_every_setting_can_be_marked_and_set(template):
    project = load_template(template)
    for name, knob in knobs(project).items():
        values = knob.read(usual_values(project, name))
        value = (values.grid() if isinstance(values, Span) else values)[-1]
        changed = knob.set(project, value)
        graph = changed.blocks[knob.block].graph if knob.block else changed.graph
        stored = graph.by_id()[knob.node].settings if knob.node else dict(changed.recipe)
        assert stored[knob.setting.name] == value


@pytest.mark.parametrize(("metric", "percent"), [("psnr", False), ("accuracy", True)])
def test_only_shares_are_drawn_in_percent(tmp_path, metric, percent):
    plan, sweep = Plan(method="tpe", trials=1, metric=metric), Sweep(tmp_path)
    sweep.create(load_template("xor"), plan)
    outcome = Outcome(trials=(Trial(number=1, status="finished", values={}, score=0.5),))
    assert charts(sweep, plan, outcome)["progress"].y.percent == percent
