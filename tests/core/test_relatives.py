"""One subject's samples stay in one part, whatever their columns or files are called."""

import numpy as np
import pytest
from PIL import Image
from scipy.stats import binomtest

from layerloom.data.loading import load_dataset
from layerloom.project.typed_settings import with_typed
from layerloom.scoring.evaluation import Evaluation, intervals
from layerloom.scoring.kinds.classes import Classified
from tests.core.test_staying_together import crossing
from tests.helpers import answered, data_at, write_csv

SUBJECTS, EACH = 40, 6
SUBJECT = np.repeat(np.arange(SUBJECTS), EACH)
VISIT = np.tile(np.arange(EACH), SUBJECTS)
ORDERS = {
    "by subject": lambda labels: np.arange(len(labels)),
    "by class": lambda labels: np.argsort(labels, kind="stable"),
    "shuffled": lambda labels: np.random.default_rng(1).permutation(len(labels)),
}


def study(folder, order="by subject", spread=0.2, target="class", **columns):
    """Each subject has a random answer. Gives the settings, and each row's subject."""
    random = np.random.default_rng(0)
    values = random.normal(size=(SUBJECTS, 5))[SUBJECT] + random.normal(
        0, spread, (len(SUBJECT), 5)
    )
    answers = (
        random.choice(["ill", "well"], SUBJECTS) if target == "class" else random.random(SUBJECTS)
    )
    columns |= {f"m{n}": each.round(3) for n, each in enumerate(values.T)} | {"y": answers[SUBJECT]}
    rows = ORDERS[order](columns["y"])
    cells = ([each[row] for each in columns.values()] for row in rows)
    write_csv(folder / "study.csv", [list(columns), *cells])
    return data_at(folder / "study.csv", targets=("y",)), SUBJECT[rows]


def inputs_of(dataset):
    return {each.name for each in dataset.columns if each.is_input}


@pytest.mark.parametrize("target", ["class", "number"])
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    "names",
    [
        [f"P{n:02}" for n in SUBJECT],
        100 + SUBJECT,
        [f"P{n:02}_rep{visit}" for n, visit in zip(SUBJECT, VISIT, strict=True)],
        [f"v{visit}-patient{n}" for n, visit in zip(SUBJECT, VISIT, strict=True)],
    ],
    ids=["codes", "numbers", "replicates", "visit first"],
)
def test_a_column_of_any_name_can_tell_the_subject(tmp_path, names, order, target):
    settings, subjects = study(tmp_path, order, 0.8, target, Pflanze=names)
    assert not crossing(load_dataset(settings), subjects.__getitem__)


def test_the_subject_is_no_input_until_the_user_says_so(tmp_path):
    settings, subjects = study(tmp_path, "shuffled", Plant=[f"P{n}" for n in SUBJECT])
    dataset = load_dataset(settings)
    assert "Plant" not in inputs_of(dataset)
    (guess,) = (each for each in dataset.notes if "read as an identifier" in each)
    dataset = load_dataset(with_typed(settings, guess.answers[0].changes))
    assert "Plant" in inputs_of(dataset) and crossing(dataset, subjects.__getitem__)


def test_a_category_that_may_be_a_cause_is_asked_about(tmp_path):
    settings, subjects = study(tmp_path, "shuffled", 9, town=[f"town {n}" for n in SUBJECT])
    dataset = load_dataset(settings)
    (question,) = dataset.questions
    assert "town" in inputs_of(dataset) and not question.blocks
    dataset = load_dataset(answered(settings, question, "subjects"))
    assert not dataset.questions and not crossing(dataset, subjects.__getitem__)


@pytest.mark.parametrize("order", ["by subject", "by class"])
def test_rows_in_a_stretch_stay_together_without_any_name(tmp_path, order):
    settings, subjects = study(tmp_path, order)
    assert not crossing(load_dataset(settings), subjects.__getitem__)


def test_a_name_that_is_typed_once_holds_for_the_rows_below(tmp_path):
    names = [f"P{n}" if visit == 0 else "" for n, visit in zip(SUBJECT, VISIT, strict=True)]
    settings, subjects = study(tmp_path, "by class", 2, patient_id=names)
    assert not crossing(load_dataset(settings), subjects.__getitem__)


def test_of_two_identifiers_the_one_that_tells_the_answer_groups(tmp_path):
    staff = np.random.default_rng(2).integers(1, 13, len(SUBJECT))
    settings, subjects = study(tmp_path, "shuffled", user_id=staff, patient_id=SUBJECT)
    assert not crossing(load_dataset(settings), subjects.__getitem__)


def test_a_wider_identifier_is_kept(tmp_path):
    settings, subjects = study(tmp_path, "shuffled", donor_id=SUBJECT // 4, slide_id=SUBJECT)
    assert not crossing(load_dataset(settings), lambda row: subjects[row] // 4)


def test_copies_with_a_replicate_number_stay_together(tmp_path):
    settings, subjects = study(tmp_path, "shuffled", 0, rep=VISIT)
    dataset = load_dataset(settings)
    assert not crossing(dataset, subjects.__getitem__) and "m0" in inputs_of(dataset)


def test_plain_copies_are_called_copies(tmp_path):
    settings, subjects = study(tmp_path, "shuffled", 0)
    dataset = load_dataset(settings)
    assert not crossing(dataset, subjects.__getitem__)
    assert [each.partition(" ")[0] for each in dataset.notes] == ["Copies"]


def test_a_log_is_split_by_its_runs_of_one_label(tmp_path):
    random = np.random.default_rng(0)
    channels = random.normal(size=(3000, 4)).cumsum(axis=0).round(2)
    rows = [[n / 50, *each, "ab"[n // 150 % 2]] for n, each in enumerate(channels)]
    write_csv(tmp_path / "log.csv", [["time", *"pqrs", "label"], *rows])
    assert not crossing(load_dataset(data_at(tmp_path / "log.csv")), lambda row: row // 150)


@pytest.mark.parametrize(("memory", "is_by_time"), [(1, True), (0, False)])
def test_a_dated_target_that_drifts_is_tested_on_the_future(tmp_path, memory, is_by_time):
    rain, steps = np.random.default_rng(0).normal(size=(2, 600))
    days = np.datetime64("2020-01-01") + np.arange(600)
    rows = zip(days, rain, steps.cumsum() if memory else steps, strict=True)
    write_csv(tmp_path / "lake.csv", [["date", "rain", "level"], *rows])
    splits = load_dataset(data_at(tmp_path / "lake.csv", targets=("level",))).splits
    assert (splits.train.max() < splits.test.min()) == is_by_time


def test_causes_curves_and_grids_are_split_as_usual(tmp_path):
    random = np.random.default_rng(0)
    dose, turn = random.integers(0, 30, 400), np.linspace(0, 12, 400)
    tables = {
        "threshold": [dose, *random.normal(size=(3, 400)), np.where(dose > 12, "a", "b")],
        "stripes": [turn, np.cos(turn), np.where(np.sin(3 * turn) > 0, "a", "b")],
        "sorted": [*random.normal(size=(4, 400)), np.repeat(["a", "b"], 200)],
        "regions": [[f"r{n}" for n in dose], turn, 10 * dose + random.normal(size=400)],
    }
    for name, columns in tables.items():
        header = [*"pqrs"[: len(columns) - 1], "label"]
        write_csv(tmp_path / f"{name}.csv", [header, *zip(*columns, strict=True)])
        dataset = load_dataset(data_at(tmp_path / f"{name}.csv"))
        assert dataset.encoding.targets.method == "stratified", name
        assert inputs_of(dataset) == set(header[:-1]), name


@pytest.mark.parametrize(
    "name_of",
    [
        lambda n, copy: f"CNV-{100000 + 77 * n}-{copy}",
        lambda n, copy: f"IMG_{n // 2}{('', '_flip', '_noise', '_blur')[copy]}",
        lambda n, copy: f"{('', 'flip_', 'dark_', 'small_')[copy]}IMG_{n}",
        lambda n, copy: f"img{n}{' - Copy' * copy}",
        lambda n, copy: f"aug_{n}_{1234 + 97 * copy + n}",
    ],
    ids=["scans", "suffixes", "prefixes", "copies", "keras"],
)
def test_images_of_one_original_stay_together(tmp_path, name_of):
    random, originals = np.random.default_rng(0), {}
    for n, copy in np.ndindex(30, 4):
        name = f"{'ab'[n % 2]}/{name_of(n, copy)}.png"
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(random.integers(0, 255, (8, 8), np.uint8)).save(tmp_path / name)
        originals[name] = n
    dataset = load_dataset(data_at(tmp_path))
    assert not crossing(dataset, lambda row: originals[dataset.sample_names[row]])


def test_recordings_of_one_subject_stay_together(tmp_path):
    random = np.random.default_rng(0)
    for n, trial in np.ndindex(20, 3):
        (tmp_path / "ab"[n % 2]).mkdir(exist_ok=True)
        rows = [["x", "y"], *random.normal(size=(40, 2))]
        write_csv(tmp_path / "ab"[n % 2] / f"P{n:02}_trial{trial}.csv", rows)
    dataset = load_dataset(data_at(tmp_path))
    assert not crossing(dataset, lambda row: dataset.sample_names[row][:5])


def test_a_subject_column_beside_trials_is_no_channel(tmp_path):
    random = np.random.default_rng(0)
    rows = [
        [cow + 1, trial + 1, step, random.normal(), "ab"[cow % 2]]
        for cow, trial, step in np.ndindex(20, 5, 32)
    ]
    write_csv(tmp_path / "herd.csv", [["cow", "trial", "time", "x", "label"], *rows])
    dataset = load_dataset(data_at(tmp_path / "herd.csv"))
    assert inputs_of(dataset) == {"x"} and not crossing(dataset, lambda row: row // 5)


def test_intervals_hold_the_true_accuracy_where_a_subjects_samples_share_their_luck():
    random, subjects, held = np.random.default_rng(0), np.repeat(np.arange(12), 400), 0
    for _ in range(40):
        is_right = random.random(len(subjects)) < random.beta(0.7, 0.3, 12)[subjects]
        outcome = Classified(np.ones(len(subjects), int), is_right.astype(int), 2, None)
        evaluation = Evaluation(np.arange(len(subjects)), 0, {"output": outcome}, subjects)
        low, high = intervals(evaluation)["accuracy"]
        held += low < 0.7 < high
    assert held >= 36


def test_a_runs_interval_counts_subjects_and_not_rows(tmp_path, cli, fit):
    study(tmp_path, spread=0.01, Plant=[f"P{n}" for n in SUBJECT])
    accuracy = fit(tmp_path / "study.csv", epochs=5)["test"]["accuracy"]
    of_six = binomtest(round(6 * accuracy), 6).proportion_ci(method="wilson")
    found = cli("results", "run", "--json").json["intervals"]["accuracy"]
    assert found == pytest.approx(list(of_six), abs=0.02)
