"""Getting about the canvas, and what the window shows and remembers."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import (
    QColor,
    QImage,
    QNativeGestureEvent,
    QPointingDevice,
    QStyleHints,
    QTextCursor,
    QWheelEvent,
)
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QMessageBox,
    QScrollArea,
    QTabBar,
    QWidget,
)

from layerloom.storage.project_file import save_project
from layerloom.workflows.templates import load_template
from layerloom_gui import theme
from layerloom_gui.actions import shown_keys
from layerloom_gui.canvas.live import LiveMark
from layerloom_gui.dialogs.keys import KeySheet
from layerloom_gui.views.figure_plot import FigurePlot
from layerloom_gui.window import Window
from tests.gui.user import CONTROL, LEFT, NO_KEYS, RIGHT, drop, near, pixels, text_in, visible


def scroll(user, place, angle, fingers=None, keys=NO_KEYS):
    phase = Qt.ScrollPhase.ScrollUpdate if fingers else Qt.ScrollPhase.NoScrollPhase
    moves = fingers or QPoint(), QPoint(0, angle)
    event = QWheelEvent(
        QPointF(place), QPointF(), *moves, Qt.MouseButton.NoButton, keys, phase, False
    )
    QApplication.sendEvent(user.canvas.viewport(), event)


def test_a_mouse_zooms_about_the_pointer_and_pans(xor):
    place = xor.body("tanh1")
    scroll(xor, place, 360)
    assert xor.canvas.zoom > 1.4
    assert (xor.body("tanh1") - place).manhattanLength() <= 3
    for button in (RIGHT, Qt.MouseButton.MiddleButton):
        xor.drag(QPoint(200, 30), QPoint(230, 50), button)
    assert (xor.body("tanh1") - place - QPoint(60, 40)).manhattanLength() <= 6
    xor.keys("Ctrl+0")
    assert (xor.body("tanh1") - place).manhattanLength() <= 2
    assert not xor.editor.modified


def test_space_turns_a_drag_into_a_pan_and_a_drag_past_the_edge_scrolls(xor):
    place = xor.body("tanh1")
    QTest.keyPress(xor.canvas, Qt.Key.Key_Space)
    xor.drag(place, place + QPoint(0, 30))
    QTest.keyRelease(xor.canvas, Qt.Key.Key_Space)
    assert abs(xor.body("tanh1").y() - place.y() - 30) <= 2 and not xor.editor.modified
    xor.drag(xor.body("tanh1"), QPoint(xor.canvas.width() + 60, 60), release=False)
    xor.wait_until(lambda: xor.body("features").x() < 0)
    QTest.mouseRelease(xor.canvas.viewport(), LEFT)


def test_two_fingers_pan_and_a_pinch_zooms(xor):
    place, zoom = xor.body("tanh1"), xor.canvas.zoom
    scroll(xor, place, 40, fingers=QPoint(-15, 20))
    assert (xor.body("tanh1") - place, xor.canvas.zoom) == (QPoint(-15, 20), zoom)
    kind, device = Qt.NativeGestureType.ZoomNativeGesture, QPointingDevice.primaryPointingDevice()
    pinch = QNativeGestureEvent(kind, device, 2, *[QPointF(place)] * 3, 0.25, QPointF())
    QApplication.sendEvent(xor.canvas.viewport(), pinch)
    assert xor.canvas.zoom == pytest.approx(zoom * 1.25)
    scroll(xor, place, -120, fingers=QPoint(0, -60), keys=CONTROL)
    assert xor.canvas.zoom < zoom * 1.25


def test_the_minimap_and_find_lead_to_a_node_and_nodes_show_from_afar(user):
    user.open_template("googlenet")
    canvas, minimap = user.canvas, user.canvas.minimap
    assert not minimap.isVisible()
    scroll(user, user.body("auxiliary2"), 720)
    assert "image" not in canvas.visible_paths()
    user.click(minimap, QPoint(14, 16))
    assert "image" in canvas.visible_paths()
    scroll(user, QPoint(400, 200), -1800)
    place = user.body("pool3")
    assert near(canvas, canvas.diagram.nodes["pool3"].face.hue)[place.y(), place.x()]
    user.keys("Ctrl+F")
    user.write("4c max pool\n")
    assert user.editor.selected_path.startswith("inception4c/")
    assert user.editor.selected_path in canvas.visible_paths()


def test_wires_carry_their_shapes_and_what_a_run_shows_is_drawn(xor):
    def above_wire():
        place = xor.between("linear1", "tanh1")
        return pixels(xor.canvas)[place.y() - 14 : place.y() - 3, place.x() - 14 : place.x() + 14]

    before = above_wire()
    xor.type_into(xor.field("linear1", "units").control, "777")
    assert (above_wire() != before).any()
    thumbnail = QImage(4, 4, QImage.Format.Format_RGB32)
    thumbnail.fill(QColor("magenta"))
    xor.canvas.show_live({"linear1": LiveMark(thumbnail, 1.0, "dead units", "All of them.")})
    place = xor.between("linear1", "tanh1")
    assert near(xor.canvas, "magenta").sum() > 800
    assert near(xor.canvas, theme.GRADIENT_HUE)[place.y(), place.x()]
    assert "All of them." in xor.tip_of("linear1")
    xor.canvas.show_live({})
    assert not near(xor.canvas, "magenta").any()


def test_the_inspector_and_the_summary_give_costs_and_the_code_selects_nodes(user):
    user.open_template("lenet5")
    inspector, summary, code = user.workspace.inspector, user.workspace.summary, user.workspace.code
    user.select("conv2")
    assert "2,416 parameters · 480k FLOPs\nReceptive field: 14×14" in text_in(inspector)
    user.select("relu1")
    assert all(near(inspector.page.curve, colour).sum() > 100 for colour in theme.SERIES[:2])
    user.show_tab("Summary")
    assert re.search(r"61,706 parameters · 833k FLOPs a sample · about [\d.]+ MB", text_in(summary))
    row = summary.table.topLevelItem(3)
    user.click(summary.table.viewport(), summary.table.visualItemRect(row).center())
    assert (user.editor.selection, row.text(4)) == ({"pool1"}, "6×6")
    user.show_tab("Code")
    cursor = code.document().find("self.conv2 = ")
    cursor.movePosition(QTextCursor.MoveOperation.Right)
    user.click(code.viewport(), code.cursorRect(cursor).center())
    assert user.editor.selection == {"conv2"}


def test_a_click_on_a_problem_goes_to_its_node(xor):
    xor.select("tanh1")
    xor.keys("Del")
    xor.drag(QPoint(800, 30), QPoint(20, 30), RIGHT)
    xor.drag(QPoint(800, 30), QPoint(20, 30), RIGHT)
    (message,) = (
        each
        for each in visible(xor.workspace.problems, QWidget)
        if "linear2 has" in str(each.property("text"))
    )
    xor.click(message)
    assert xor.editor.selection == {"linear2"} and "linear2" in xor.canvas.visible_paths()


def test_the_diagram_is_saved_on_white_with_names_as_text(xor, tmp_path):
    xor.select("tanh1")
    xor.type_into(xor.workspace.inspector.page.name, "<b>&")
    for name in ("a.svg", "a.png", "a.pdf", "nowhere/a.png"):
        xor.will_pick(tmp_path / name)
        xor.keys("Ctrl+Shift+E")
    # Qt starts a new element wherever a character comes from another font.
    elements = ElementTree.parse(tmp_path / "a.svg").findall(".//{*}text")
    written = "".join(each.text or "" for each in elements)
    assert all(name in written for name in ("<b>&", "linear2", "Tanh"))
    image = np.array(Image.open(tmp_path / "a.png").convert("RGB"))
    assert image.shape[1] > 2500 and (image[[0, -1]] == 255).all() and image.min() < 60
    size = re.search(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)", (tmp_path / "a.pdf").read_bytes())
    assert float(size[1]) / float(size[2]) == pytest.approx(image.shape[1] / image.shape[0], 0.02)


def test_the_theme_follows_the_system_until_the_user_chooses(xor, monkeypatch):
    def brightness():
        QApplication.processEvents()
        return [pixels(each).mean() > 128 for each in (xor.canvas, xor.workspace.layers)]

    def system_turns(scheme):
        monkeypatch.setattr(QStyleHints, "colorScheme", lambda _: scheme)
        QApplication.styleHints().colorSchemeChanged.emit(scheme)

    system_turns(Qt.ColorScheme.Light)
    assert brightness() == [True, True]
    save = xor.window.toolbar.widgetForAction(xor.window.commands["save"])
    assert near(save, theme.LIGHT.text).any()
    xor.command("dark theme")
    system_turns(Qt.ColorScheme.Light)
    assert brightness() == [False, False]


def test_the_layout_is_remembered_and_can_be_reset(xor, qtbot):
    def sizes(window):
        QApplication.processEvents()
        workspace = window.workspace
        return workspace.layers.isVisible(), workspace.side.width(), workspace.below.height()

    first, handle = sizes(xor.window), xor.workspace.design.handle(1)
    xor.drag(QPoint(300, 0), QPoint(300, -40), widget=handle)
    xor.keys("Ctrl+[")
    changed = sizes(xor.window)
    assert not changed[0] and changed[2] > first[2]
    xor.window.close()
    again = Window()
    again.showNormal()
    again.resize(xor.window.size())
    again.files.new()
    assert sizes(again) == pytest.approx(changed, abs=2)
    again.commands["reset_layout"].trigger()
    assert sizes(again) == pytest.approx(first, abs=2)
    again.close()
    again.deleteLater()


def test_projects_and_data_can_be_dropped_on_the_window(user, tmp_path, plants_csv):
    save_project(load_template("xor"), path := tmp_path / "mine.layerloom")
    drop(user.window.welcome.viewport(), plants_csv)
    user.wait_until(lambda: user.editor.project.data)
    assert user.editor.project.data.origin.path == str(plants_csv)
    user.settle()
    drop(user.canvas.viewport(), path)
    user.wait_until(lambda: user.editor.path == path)
    user.settle()
    user.answers = [QMessageBox.StandardButton.Yes]
    drop(user.canvas.viewport(), plants_csv)
    user.wait_until(lambda: user.editor.modified)
    assert user.editor.path == path and user.editor.project.data.origin.path == str(plants_csv)


def test_no_two_actions_share_a_key_and_the_sheet_lists_them(xor):
    actions = [each for menu in xor.window.commands.table.values() for each in menu if each]
    keys = [key for action in actions for key in shown_keys(action)]
    assert len(keys) == len(set(keys)) and all(keys)
    xor.keys("F1")
    (sheet,) = visible(xor.window, KeySheet)
    assert all(shown_keys(each)[0] in text_in(sheet) for each in actions if each.keys)
    sheet.close()


def test_the_keyboard_reaches_every_panel_and_its_controls_have_names(xor):
    xor.select("linear1")
    nameless = set()
    for number, panel in enumerate(list(xor.workspace.panels.values())[:7], 3):
        xor.keys(f"Ctrl+{number}")
        assert panel.isVisible() and xor.window.focusWidget() in (panel, *visible(panel, QWidget))
        for each in visible(xor.window, QWidget):
            is_stop = each.focusPolicy() & Qt.FocusPolicy.TabFocus and not each.focusProxy()
            text = each.text() if isinstance(each, QAbstractButton) else ""
            is_control = is_stop and not isinstance(each, QScrollArea | FigurePlot | QTabBar)
            if is_control and not (text or each.accessibleName()):
                nameless.add(f"{type(each).__name__} in {type(each.parent()).__name__}")
        xor.keys("Esc")
        assert xor.canvas.hasFocus() == xor.workspace.design.isAncestorOf(panel)
    assert not nameless
