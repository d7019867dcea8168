"""SMILES and SDF, from the file to predictions and exports."""

from pathlib import Path

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from safetensors import safe_open
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from layerloom.data.builtin.generated_graphs import compounds
from layerloom.data.kinds.molecule.drawing import at_atoms
from layerloom.data.loading import load_dataset
from layerloom.project.typed_settings import with_typed
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.feeding import read_batches
from layerloom.runtime.kinds.molecule.features import fingerprints_of
from layerloom.storage.project_file import load_project
from tests.helpers import (
    answered,
    data_at,
    loaded,
    read_csv,
    run_without_layerloom,
    shared,
    write_csv,
)

HEADER, *ROWS = compounds(240, np.random.default_rng(1))


def respelled(smiles):
    molecule = Chem.MolFromSmiles(smiles)
    return Chem.MolToSmiles(molecule, rootedAtAtom=2, kekuleSmiles=True, canonical=False)


def dataset_of(rows, tmp_path, *changes):
    return load_dataset(with_typed(data_at(write_csv(tmp_path / "m.csv", rows)), changes))


def test_molecules_are_learned_and_every_spelling_and_export_predicts_alike(
    cli, fit, predicted, tmp_path
):
    path = write_csv(tmp_path / "m.csv", [HEADER, *ROWS, ["C1CC", "acid"]])
    assert fit(path, epochs=15)["test"]["accuracy"] > 0.9
    first = ROWS[0][0]
    cells = [first, "C(C)(C)(C)(C)C", respelled(first), "C", "not one", "[Na+].[Cl-]"]
    write_csv(Path("new.csv"), [["smiles"], *([each] for each in cells)])
    told = cli("predict", "run", "new.csv", "--out", "out.csv")
    assert "2 molecules in 'smiles' cannot be read: row 2 (Explicit valence" in told.out + told.err
    rows = read_csv("out.csv")
    assert [row["smiles"] for row in rows] == cells
    assert [bool(row["prediction"]) for row in rows] == [True, False, True, True, False, True]
    assert float(rows[0]["p_acid"]) == pytest.approx(float(rows[2]["p_acid"]), abs=1e-6)
    Path("alone.smi").write_text("C methane\n", encoding="utf-8")
    (alone,) = predicted("alone.smi")
    assert alone["id"] == "methane"
    assert float(alone["p_acid"]) == pytest.approx(float(rows[3]["p_acid"]), abs=1e-5)

    cli("view", "run", "messages", "--out", "messages.svg")
    assert "gine1" in Path("messages.svg").read_text(encoding="utf-8")
    assert "Morgan counts" in [each.name for each in load_project(Path("p.layerloom")).graph.nodes]
    cli("export", "run", "--format", "python", "--out", "model")
    assert "rdkit" in Path("model/requirements.txt").read_text(encoding="utf-8")
    run_without_layerloom(
        Path("model"),
        *["predict.py", "../new.csv", "--out", "../theirs.csv"],
        then=["train.py", "../m.csv", "--epochs", "1"],
    )
    assert read_csv("theirs.csv") == rows


def test_noise_scores_at_chance_and_the_rival_is_scikit_learns_forest(cli, fit, tmp_path):
    labels = np.random.default_rng(0).choice(["a", "b"], len(ROWS))
    rows = [
        [spell(row[0]), n]
        for row, n in zip(ROWS, labels, strict=True)
        for spell in (str, respelled)
    ]
    scores = fit(write_csv(tmp_path / "m.csv", [HEADER, *rows]), epochs=6)
    assert 0.3 < scores["test"]["auc"] < 0.7
    train, _, test = load_dataset(load_project(Path("p.layerloom")).data).splits
    canonical = np.array([Chem.CanonSmiles(row[0]) for row in rows])
    assert not set(canonical[train]) & set(canonical[test])

    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    counts = GetMorganGenerator(radius=2).GetCountFingerprintAsNumPy
    x, y = np.array([counts(Chem.MolFromSmiles(e)) for e in canonical]), labels.repeat(2)
    odds = (
        RandomForestClassifier(200, random_state=1).fit(x[train], y[train]).predict_proba(x[test])
    )
    found = cli("results", "run", "--json").json
    assert found["classical"] == "a random forest on fingerprints"
    assert found["metrics"]["classical"]["auc"] == pytest.approx(
        roc_auc_score(y[test], odds[:, 1]), abs=0.05
    )


def test_a_scaffold_is_in_one_part_only(tmp_path):
    splits = dataset_of([HEADER, *ROWS], tmp_path, "split_by=scaffold").splits
    train, validation, test = ({MurckoScaffoldSmiles(ROWS[n][0]) for n in each} for each in splits)
    assert len(test) > 1 and len(validation) > 1
    assert not (train & test or train & validation or validation & test)
    chains = [HEADER, *(["C" * n + "(C)O", n] for n in range(1, 40))]
    with pytest.raises(UserError, match="1 scaffold, which is too few"):
        dataset_of(chains, tmp_path, "split_by=scaffold")


def test_an_sdf_file_gives_what_its_smiles_give(tmp_path):
    blocks = [Chem.MolToMolBlock(Chem.MolFromSmiles(row[0])) for row in ROWS[:40]]
    blocks[3] = blocks[3].replace("V2000\n", "V2000\nbroken\n")
    records = (
        f"{b}>  <kind>  (1)\n{row[1]}\n\n$$$$\n" for b, row in zip(blocks, ROWS, strict=False)
    )
    (path := tmp_path / "m.sdf").write_text("".join(records), encoding="utf-8", newline="\r\n")
    found = load_dataset(data_at(path))
    assert any("1 molecule in 'smiles' cannot be read: row 4" in each for each in found.notes)
    expected = dataset_of([HEADER, *ROWS[:3], ["?!", ROWS[3][1]], *ROWS[4:40]], tmp_path)
    np.testing.assert_equal(found.fields, expected.fields)


@pytest.mark.parametrize(
    ("cells", "changes", "kind"),
    [
        (["CO", "NO", "SC", "IN", "NC"], [], "table"),
        (["CO", "NO", "SC", "IN", "NC"], ["roles.structure=molecule"], "molecule"),
        ([row[0] for row in ROWS], [], "molecule"),
        ([row[0] for row in ROWS], ["roles.structure=text"], "table"),
    ],
)
def test_what_is_taken_for_molecules(tmp_path, cells, changes, kind):
    rows = [[cells[n % len(cells)], n % 7 + 0.5] for n in range(100)]
    assert dataset_of([["structure", "y"], *rows], tmp_path, *changes).kind.name == kind


def test_missing_targets_are_left_out_of_loss_and_scores_beside_another_column(
    cli, fit, predicted, tmp_path
):
    random = np.random.default_rng(0)
    heat = random.normal(size=len(ROWS)).round(3)
    truth = np.array(
        [
            [row[1] == "acid", "N" in row[0], 50 + 9 * h, 3 * h]
            for row, h in zip(ROWS, heat, strict=True)
        ]
    )
    truth[random.random(truth.shape) < 0.4] = np.nan
    names = ["acid", "amine", "speed", "yield"]
    cells = [
        ["" if v != v else f"{v:g}" for v in row]
        for row in truth + [0, 0, 1, 1] * random.normal(size=truth.shape)
    ]
    rows = [[row[0], h, *each] for row, h, each in zip(ROWS, heat, cells, strict=True)]
    path = write_csv(tmp_path / "m.csv", [["smiles", "heat", *names], *rows])
    scores = fit(path, *(f"--target={each}" for each in names), epochs=25)
    splits = load_dataset(load_project(Path("p.layerloom")).data).splits
    assert sum(map(len, splits)) == sum(map(any, cells))
    answers, areas, errors = predicted(path), [], []
    for column, name in enumerate(names):
        known = [n for n in splits.test if cells[n][column]]
        title = f"p_answers_{name}_1" if column < 2 else f"prediction_values_{name}"
        given, actual = np.array([(answers[n][title], cells[n][column]) for n in known], float).T
        if column < 2:
            areas.append(roc_auc_score(actual, given))
        else:
            errors.append(np.sqrt(np.mean((given - actual) ** 2)))
    assert scores["test"]["answers.auc"] == pytest.approx(np.mean(areas), abs=1e-4)
    assert scores["test"]["values.rmse"] == pytest.approx(np.mean(errors), rel=1e-4)
    assert scores["test"]["values.rmse"] < 0.6 * scores["baseline"]["values.rmse"]
    cli("export", "run", "--format", "report", "--out", "report.html")
    assert "Each target" in Path("report.html").read_text(encoding="utf-8")


def test_one_click_leaves_the_molecule_as_the_only_input(tmp_path):
    rows = [["C" * (n + 1), n % 7, n * 5 % 11 / 3] for n in range(40)]
    dataset = loaded(tmp_path, [["smiles", "rings", "y"], *rows], targets=("y",))
    (note,) = (each for each in dataset.notes if "also reads 'rings'" in each)
    alone = load_dataset(answered(data_at(tmp_path / "t.csv", targets=("y",)), note, "alone"))
    assert [each.name for each in alone.columns if each.is_input] == ["smiles"]


def test_a_fingerprints_values_go_to_the_atoms_of_their_fragments():
    values = fingerprints_of(["CCCCCCO"], 1024)[0] - fingerprints_of(["CCCCCCCCCC"], 1024)[0] * 99
    shares = at_atoms("CCCCCCO", values.clip(0))  # of the fragments that hold the oxygen
    assert (shares > 0).tolist() == [False] * 4 + [True] * 3
    assert shares.sum() == values.clip(0).sum()


def test_real_molecules():
    dataset = load_dataset(data_at(shared("molecules/BBBP.csv"), targets=("p_np",)))
    assert sum(map(len, dataset.splits)) == 2039
    assert [each.name for each in dataset.schema.fields] == [
        "atoms",
        "bonds",
        "Morgan counts",
        "RDKit descriptors",
        "p_np",
    ]


def test_descriptors_are_for_classes_and_hold_what_a_chemist_would_count(tmp_path):
    rows = [["OC(=O)c1ccccc1OC(C)=O", "acid"], *([r[0], r[1]] for r in ROWS)]
    dataset = dataset_of([["smiles", "y"], *rows], tmp_path)
    names = dataset.encoding.fields["RDKit descriptors"].feature_names()
    aspirin = dict(zip(names, np.sinh(dataset.fields["RDKit descriptors"][0]), strict=True))
    wanted = {"MolWt": 180.16, "RingCount": 1, "fr_COO": 1, "fr_ester": 1, "fr_amide": 0}
    assert {name: aspirin[name] for name in wanted} == pytest.approx(wanted, abs=0.01)
    numbers = [[row[0], n / 7] for n, row in enumerate(rows)]
    assert "RDKit descriptors" not in dataset_of([["smiles", "y"], *numbers], tmp_path).fields


def test_a_molecule_that_was_measured_several_times_stays_in_one_part(tmp_path):
    random, spellings = np.random.default_rng(0), (str, respelled, str)
    rows = [[spell(r[0]), random.normal(), r[1]] for r in ROWS[:80] for spell in spellings]
    path = write_csv(tmp_path / "m.csv", [["smiles", "temperature", "label"], *rows])

    def shared_molecules(dataset):
        train, _, test = ({Chem.CanonSmiles(rows[n][0]) for n in each} for each in dataset.splits)
        return len(train & test)

    dataset = load_dataset(settings := data_at(path))
    assert len(dataset.splits.test) and not shared_molecules(dataset)
    np.testing.assert_equal(load_dataset(settings, dataset.encoding).splits, dataset.splits)
    (guess,) = (each for each in dataset.notes if "same molecule" in each)
    assert shared_molecules(load_dataset(answered(settings, guess, "known molecules")))


def test_a_salt_has_the_scaffold_of_its_free_form(tmp_path):
    rings = ["C1" + "C" * size + "{}1" for size in range(2, 22)]
    forms = ("{}", "N"), ("{}.Cl", "N"), ("{}.Cc1ccc(S(=O)(=O)O)cc1", "N"), ("[Cl-].{}", "[NH2+]")
    rows = [[salt.format(ring.format(atom)), len(ring)] for ring in rings for salt, atom in forms]
    splits = dataset_of([["smiles", "y"], *rows], tmp_path, "split_by=scaffold").splits
    assert all(len(part) == 4 * len(set(part // 4)) > 0 for part in splits)


def test_unreadable_molecules_are_not_fed_to_an_export_unawares(cli, fit, predicted, tmp_path):
    fit(write_csv(tmp_path / "m.csv", [HEADER, *ROWS[:60]]), epochs=1)
    lines = "SMILES Name\nCCO ethanol\nC1CC broken\nCC(=O)O acetic acid\n"
    (path := tmp_path / "new.smi").write_text(lines, encoding="utf-8")
    answers = [(row["id"], bool(row["prediction"])) for row in predicted(path)]
    assert answers == [("ethanol", True), ("broken", False), ("acetic acid", True)]
    cli("export", "run", "--format", "safetensors", "--out", "m.safetensors")
    with safe_open("m.safetensors", "np") as file:
        metadata = file.metadata()
    with pytest.raises(UserError, match="1 sample that cannot be read, such as 'broken'"):
        next(read_batches(path, metadata))
    (batch,) = read_batches(path, metadata, unreadable=(lost := {}))
    assert lost == {1: "not valid SMILES"} and batch["index"].max() == 2
