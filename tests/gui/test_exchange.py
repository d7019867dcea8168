"""Importing, the export's options, consent to a Custom node, and the first weights."""

import torch
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox
from safetensors.torch import load_file

from layerloom.project.user_code import CONSENT
from layerloom.storage.project_file import save_project
from tests.core import tutorial_models
from tests.helpers import chain, data_at, linear, sketch

YES, NO = QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.No
AWKWARD = """
from torch import nn
class Two(nn.Module):
    def forward(self, a, b): return a + b
class Odd(nn.Sequential):
    def __init__(self): super().__init__(nn.Linear(4, 4))
    def forward(self, x): return self[0](x).erfinv()
class Picky(nn.Module):
    def forward(self, x): return x.view(-1, 7919)
"""
WIDER = """
from torch import nn
open({ran!r}, "w").close()
class Wider(nn.Linear):
    def __init__(self, features):
        super().__init__(features, {units})
"""


def test_import_names_its_fields_and_not_the_commands_options(user, cli, tmp_path):
    (model := tmp_path / "m.py").write_text(AWKWARD)
    user.keys("Ctrl+I")
    dialog = user.dialog()
    user.type_into(dialog.file, str(model), enter=False)
    for name, field in (("Two", "; between"), ("Odd", "ticked"), ("Picky", "under Input shape")):
        user.choose(dialog.class_name, name)
        dialog.say(cli(*dialog.arguments(tmp_path / "p.layerloom"), status=1).err)
        assert field in dialog.outcome.text() and "--" not in dialog.outcome.text()
    user.type_into(dialog.file, "model.h5", enter=False)
    user.click(dialog.start)
    assert ".py, .onnx" in dialog.outcome.text()
    user.press("Close", dialog)


def test_import_a_class_and_export_it_with_fixed_shapes(user, cli, tmp_path):
    user.keys("Ctrl+I")
    dialog = user.dialog()
    dialog.kind.setFocus()
    user.qtbot.keyClick(dialog.kind, Qt.Key.Key_Tab)
    assert dialog.focusWidget() is dialog.file
    user.will_pick(tutorial_models.__file__)
    user.press("Choose…", dialog)
    user.choose(dialog.class_name, "Residual")
    user.type_into(dialog.shape, "3x16x16", enter=False)
    assert "agrees with the original" in user.run_dialog(tmp_path / "net.layerloom")
    assert user.editor.path == tmp_path / "net.layerloom" and not user.editor.analysis.errors
    assert user.editor.analysis.steps["layer2"].plan.output.shape == (8, 8, 8)

    user.press("Export", user.window.toolbar)
    dialog = user.dialog()
    assert not dialog.opset.isVisible()
    user.choose(dialog.format, "ONNX")
    dialog.fixed.click()
    user.type_into(dialog.batch, "5", enter=False)
    dialog.batch.interpretText()
    assert dialog.opset.isVisible()
    dialog.int8.click()
    assert "--int8" in dialog.arguments(tmp_path / "net.onnx")
    user.choose(dialog.format, "pt2")
    assert "in batches of 5, it agrees" in cli(*dialog.arguments(tmp_path / "net.pt2")).out
    user.press("Close", dialog)


def test_python_runs_after_a_yes_and_a_change_asks_again(user, tmp_path, plants_csv, monkeypatch):
    monkeypatch.setattr(CONSENT, "to_everything", False)
    file, ran = tmp_path / "wider.py", tmp_path / "ran"
    file.write_text(WIDER.format(ran=str(ran), units=9))
    custom = "custom", {"file": str(file), "class_name": "Wider", "arguments": "width"}
    project = chain(sketch((6,)), custom, "relu", linear()).replace(data=data_at(plants_csv))
    save_project(project, tmp_path / "p.layerloom")
    user.answers = [NO]
    user.window.files.open_path(tmp_path / "p.layerloom")
    user.wait_until(lambda: user.told)
    user.settle()
    user.set_epochs(1)
    user.press("Train")
    assert str(file) in user.told[0] and len(user.told) == 2
    assert not (ran.exists() or user.window.training.active)

    user.answers = [YES]
    user.press("Train")
    user.wait_until(lambda: user.window.training.run)
    assert load_file(user.window.training.run.weights_path)["custom1.weight"].shape == (9, 6)
    assert len(user.told) == 3

    file.write_text(WIDER.format(ran=str(ran), units=4))
    user.wait_until(lambda: user.editor.analysis.steps["custom1"].plan.output.shape == (4,))
    assert len(user.told) == 4


def test_a_run_of_an_unsaved_project_gives_the_next_its_first_weights(user, tmp_path):
    user.open_template("xor")
    user.set_epochs(3)
    user.train()
    first = load_file(user.window.training.run.weights_path)
    choice = user.workspace.recipe.first_weights.choice
    user.choose(choice, choice.itemText(1))
    user.will_pick(tmp_path / "p.layerloom")
    user.keys("Ctrl+S")
    user.type_into(user.workspace.recipe.form.fields["learning_rate"].control, "1e-8")
    user.train()
    assert "started from the given weights" in user.window.training.report.start
    torch.testing.assert_close(load_file(user.window.training.run.weights_path), first)


def test_a_custom_node_has_as_many_ports_as_it_is_set_to(user, tmp_path):
    project = chain(sketch((6,)), "relu", "custom", linear())
    save_project(project, tmp_path / "p.layerloom")
    user.will_pick(tmp_path / "p.layerloom")
    user.keys("Ctrl+O")
    user.type_into(user.field("custom1", "input_count").control, "2")
    user.drag(user.port("input1", "out"), user.port("custom1", "in 2"))
    assert [w.target_port for w in user.editor.shown.graph.wires if w.target == "custom1"] == [
        "in",
        "in 2",
    ]
    user.type_into(user.field("custom1", "input_count").control, "1")
    assert user.editor.shown.graph.wires == project.graph.wires


def test_a_typed_path_may_begin_with_a_tilde_that_names_nobody(user):
    user.keys("Ctrl+I")
    dialog = user.dialog()
    user.type_into(dialog.file, "~model.onnx", enter=False)
    assert dialog.destination.text().endswith("~model.layerloom")
    user.press("Close", dialog)
