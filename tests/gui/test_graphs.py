"""Molecules and links, from the Data page to Try."""

import numpy as np
from PySide6.QtWidgets import QListWidget

from layerloom.data.builtin.generated_graphs import compounds, families
from tests.gui.test_data import start
from tests.gui.test_results import drawn, results_of, trial_of
from tests.gui.user import shades, text_in, visible
from tests.helpers import read_csv, write_csv


def test_molecules_are_drawn_in_the_data_the_mistakes_and_try(user, tmp_path):
    rows = compounds(160, np.random.default_rng(0))
    for row in rows[1::7]:  # These will be mistakes.
        row[1] = "acid"
    panel = start(user, write_csv(tmp_path / "m.csv", rows))
    user.wait_until(lambda: visible(panel, QListWidget))
    assert shades(visible(panel, QListWidget)[0]) > 20
    user.set_epochs(12)
    worst = results_of(user).cards["worst"].figure
    assert len(worst.pictures) == len(worst.rows) > 0 and "orange atoms" in worst.caption
    trial = trial_of(user)
    assert trial.entry.fields["smiles"].cursorPosition() == 0  # so that its start is in sight
    user.type_into(trial.entry.fields["smiles"], "C(C)(C)(C)(C)C", enter=False)
    user.wait_until(lambda: "Explicit valence" in text_in(trial))
    user.type_into(trial.entry.fields["smiles"], "OC(=O)CCc1ccccc1", enter=False)
    user.wait_until(lambda: not trial.is_busy and trial.cards[1].figure)
    (picture,) = drawn(user, trial.cards[1]).figure.pictures
    assert picture.label == "O=C(O)CCc1ccccc1"
    red, _, blue = picture.values.transpose(2, 0, 1).astype(int)
    assert (red - blue > 100).sum() > 50
    new = write_csv(tmp_path / "new.csv", [["smiles", "price"], ["CCO", 3.5], ["C1CC(", 2.25]])
    user.predict(new, tmp_path / "out.csv")
    assert [each["price"] for each in read_csv(tmp_path / "out.csv")] == ["3.5", "2.25"]


def test_a_knowledge_graph_is_asked_for_a_heads_tails(user, tmp_path):
    _, *triples = families(60, np.random.default_rng(0))
    panel = start(user, write_csv(tmp_path / "facts.tsv", triples, delimiter="\t"))
    assert "Read as triples" in text_in(panel)
    user.set_epochs(10)
    assert {"hits", "worst"} <= results_of(user).cards.keys()
    trial = trial_of(user)
    first = f"{triples[0][0]} · {triples[0][1]} · ?"
    user.wait_until(lambda: getattr(trial.cards[0].figure, "title", "") == first)
    user.choose(trial.entry.fields["head"], "person 3")
    user.choose(trial.entry.fields["relation"], "sibling of")
    user.wait_until(
        lambda: getattr(trial.cards[0].figure, "title", "") == "person 3 · sibling of · ?"
    )
    assert len(drawn(user, trial.cards[0]).figure.y.names) == 8
