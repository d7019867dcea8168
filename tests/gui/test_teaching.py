"""The course, trying weights, and exercises, as a student and a teacher meet them."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QInputDialog, QMessageBox

from layerloom.project import edits
from layerloom.workflows.course import course
from layerloom_gui.dialogs.points import PointsDialog
from layerloom_gui.dialogs.teaching import ExerciseDialog
from tests.gui.plots import place_on, position_of
from tests.gui.test_views import begin, drawn, opened
from tests.gui.user import LEFT, text_in
from tests.helpers import with_recipe


@pytest.mark.parametrize("number", range(len(course())), ids=[e.template for e in course()])
def test_a_lesson_can_be_walked_to_its_end(user, number):
    user.press(f"{number + 1}.  {course()[number].title}", user.window.welcome)
    project = user.editor.project
    user.editor.apply("shorten", with_recipe(project, epochs=1, batch_size=256))
    lesson, training = user.window.workspace.guide.lesson, user.window.training
    for index, step in enumerate(project.lesson):
        assert (lesson.index, lesson.text.text()) == (index, step.text)
        assert not step.node or user.editor.selected_node.id == step.node
        if step.until in ("trained", "compared", "stepped"):
            user.window.activateWindow()
            user.keys({"trained": "F5", "compared": "Ctrl+F5", "stepped": "F7"}[step.until])
            user.wait_until(lambda index=index: lesson.index > index)
        if step.view:
            card = drawn(user, opened(user, step.view))
        if step.until == "explored":
            user.click(card.diagram.next)
            assert lesson.count.text().endswith("✓")
        if step.until == "tried":
            user.press("Try the solution", lesson)
            user.wait_until(lambda index=index: lesson.index > index)
        if step.until in ("read", "explored"):
            user.press("Next step ›", lesson)
    assert "end of this lesson" in lesson.text.text()
    training.stop_and_wait()
    for following in course()[number + 1 : number + 2]:
        user.answers = [QMessageBox.StandardButton.Discard]
        user.press(f"Next: {following.title} ›", lesson)
        assert lesson.text.text() == following.steps[0].text


def test_a_weight_is_dragged_or_typed_and_the_boundary_follows(user, monkeypatch):
    begin(user, "xor", epochs=3)
    user.train()
    trained = user.window.training.run.weights_path.read_bytes()
    boundary, card = opened(user, "boundary"), opened(user, "neurons")
    card.enlarge()
    user.board.shelf.reveal(boundary)
    user.click(card.diagram.next)
    before, handle = boundary.figure.heat.values, card.figure.handles[0]
    start = place_on(card, handle.area)
    user.drag(start, start - QPoint(0, 120), widget=card.diagram.sheet)
    user.wait_until(
        lambda: card.figure.handles[0].value == pytest.approx(handle.value + 2, abs=0.01)
    )
    user.wait_until(lambda: not np.allclose(boundary.figure.heat.values, before))
    monkeypatch.setattr(QInputDialog, "getDouble", lambda *_: (-7.5, True))
    user.qtbot.mouseDClick(card.diagram.sheet, LEFT, pos=start)
    user.wait_until(lambda: card.figure.handles[0].value == -7.5)
    user.press("Put the real ones back")
    user.wait_until(lambda: np.array_equal(boundary.figure.heat.values, before))
    assert user.window.training.run.weights_path.read_bytes() == trained


def test_a_student_sees_how_near_an_exercise_is(xor):
    xor.command("Set an exercise")
    dialog = xor.window.findChild(ExerciseDialog)
    xor.type_into(dialog.form.controls()[0], "accuracy", enter=False)
    dialog.form.edited.emit("epochs", 60)
    xor.press("Set", dialog)
    xor.settle()
    said = xor.window.workspace.guide.exercise
    assert "✗ accuracy of at least 90.0%" in text_in(said) and "✓ 60 epochs" in text_in(said)
    xor.train()
    assert text_in(said).startswith("Solved")
    xor.editor.apply("narrower", edits.set_settings(xor.editor.project, "linear1", {"units": 1}))
    xor.wait_until(lambda: text_in(said).startswith("Exercise\n✗ accuracy"))
    xor.editor.apply("longer", with_recipe(xor.editor.project, epochs=61))
    xor.settle()
    assert "✗ 61 epochs, of at most 60" in text_in(said) and "✗ accuracy" in text_in(said)


def test_points_are_drawn_and_moved_and_trained_on(xor):
    xor.command("Draw the points")
    dialog = xor.window.findChild(PointsDialog)
    xor.press("Clear", dialog)

    def stroke(tool, start, end):
        xor.choose(dialog.tool, tool)
        ends = (position_of(dialog.plot, *each).toPoint() for each in (start, end))
        xor.drag(*ends, widget=dialog.plot.viewport())

    for number in range(3):
        stroke(f"Draw class {number}", (0, number / 2), (1, number / 2))
    stroke("Move", (0, 0), (0.5, -0.25))
    points = tuple(dialog.points)
    assert points[0] == pytest.approx((0.5, -0.25, 0), abs=0.02)
    xor.press("Train on these", dialog)
    xor.wait_until(lambda: xor.window.training.report)
    trained = xor.window.training.project
    assert trained.data.origin.points == points
    assert trained.data_schema.fields[1].classes == ("0", "1", "2")
