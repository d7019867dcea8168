"""Drives the window with mouse and key events, and reads it back as pixels and text."""

import numpy as np
import PySide6
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QDrag,
    QDragEnterEvent,
    QDragMoveEvent,
    QDropEvent,
    QHelpEvent,
    QImage,
    QMouseEvent,
)
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QFileDialog,
    QLabel,
    QMessageBox,
    QToolTip,
)

from layerloom.analysis.geometry import HEIGHT, WIDTH
from layerloom_gui.dialogs.command import CommandDialog
from layerloom_gui.panels import palette
from layerloom_gui.picker import Picker

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
NO_KEYS, CONTROL = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier
PATIENCE = 90_000


def pixels(widget):
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    rows = np.array(image.constBits()).reshape(image.height(), -1, 4)
    return rows[:, : image.width(), 2::-1].astype(int)


def near(widget, colour):
    """Which pixels have about this colour."""
    return np.abs(pixels(widget) - QColor(colour).getRgb()[:3]).sum(axis=2) < 60


def shades(widget):
    return len(np.unique(pixels(widget).reshape(-1, 3), axis=0))


def visible(within, kind):
    QApplication.processEvents()
    return [each for each in within.findChildren(kind) if each.isVisible()]


def text_in(widget):
    return "\n".join(each.text() for each in widget.findChildren(QLabel) if each.isVisible())


def drag_event(kind, place, content):
    """Before Qt 6.12, only a drop takes a QPointF. From then on a QPoint is deprecated."""
    is_whole = kind is not QDropEvent and PySide6.__version_info__ < (6, 12)
    place = QPointF(place).toPoint() if is_whole else QPointF(place)
    return kind(place, Qt.DropAction.CopyAction, content, LEFT, NO_KEYS)


def drop(widget, path):
    content = QMimeData()
    content.setUrls([QUrl.fromLocalFile(path)])
    for kind in (QDragEnterEvent, QDropEvent):
        event = drag_event(kind, QPoint(20, 20), content)
        QApplication.sendEvent(widget, event)


class User:
    def __init__(self, window, qtbot, monkeypatch):
        self.window, self.qtbot, self._monkeypatch = window, qtbot, monkeypatch
        self.editor, self.workspace = window.editor, window.workspace
        self.canvas, self.board = window.workspace.canvas, window.workspace.board
        self.told, self.keystrokes = [], 0
        self.answers = []  # to questions: the first of these that is on offer, or else Cancel

        def answer(box):
            self.told.append(box.text())
            offered = (each for each in self.answers if box.button(each))
            return next(offered, QMessageBox.StandardButton.Cancel)

        monkeypatch.setattr(QMessageBox, "exec", answer)

    def wait_until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def settle(self):
        self.wait_until(lambda: not self.window.data.loading)
        self.qtbot.wait(10)

    def click(self, widget, place=None, keys=NO_KEYS):
        QApplication.processEvents()
        assert widget.isVisible() and widget.isEnabled()
        QTest.mouseClick(widget, LEFT, keys, place or widget.rect().center())

    def press(self, text, within=None):
        """Click the one visible button with this text."""
        QApplication.processEvents()
        buttons = (within or self.window).findChildren(QAbstractButton)
        (button,) = (b for b in buttons if b.isVisible() and b.text().strip() == text)
        self.click(button)

    def keys(self, sequence):
        self.keystrokes += 1
        QTest.keySequence(self.focused(), sequence)

    def focused(self):
        QApplication.processEvents()
        window = QApplication.activeModalWidget() or self.window  # A dialog keeps the focus.
        if not window.isActiveWindow():
            window.activateWindow()
            self.wait_until(window.isActiveWindow)
        return QApplication.focusWidget() or self.window

    def type_into(self, widget, text, enter=True):
        self.focused()
        widget.setFocus()
        QTest.keyClick(widget, Qt.Key.Key_A, CONTROL)
        QTest.keyClicks(widget, text)
        if enter:
            QTest.keyClick(widget, Qt.Key.Key_Return)

    def choose(self, combo, text):
        wanted = combo.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert wanted >= 0
        combo.showPopup()
        combo.view().setCurrentIndex(combo.model().index(wanted, 0))
        QTest.keyClick(combo.view(), Qt.Key.Key_Return)

    def will_pick(self, path):
        """What the next file dialogs return."""
        for name in ("getOpenFileName", "getSaveFileName"):
            self._monkeypatch.setattr(QFileDialog, name, lambda *_, **__: (str(path), ""))
        self._monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))

    def show_tab(self, title):
        """A page, or a tab on whichever page has it."""
        workspace, panel = self.workspace, self.workspace.panels.get(title, self.canvas)
        pages = [workspace.widget(index) for index in range(workspace.count())]
        page = next(each for each in pages if each is panel or each.isAncestorOf(panel))
        self.click(workspace.switch, workspace.switch.tabRect(pages.index(page)).center())
        for tabs in (workspace.side, workspace.below, workspace.outcomes):
            if (index := tabs.indexOf(panel)) >= 0:
                self.click(tabs.tabBar(), tabs.tabBar().tabRect(index).center())
        QApplication.processEvents()

    def open_template(self, name):
        self.window.welcome.ensureWidgetVisible(self.window.welcome.cards[name])
        self.click(self.window.welcome.cards[name])
        self.settle()

    def drag(self, start, end, button=LEFT, widget=None, release=True, keys=NO_KEYS):
        widget = widget or self.canvas.viewport()
        QTest.mousePress(widget, button, keys, start)
        for share in (0.3, 0.6, 1):
            place = QPointF(start + (end - start) * share)
            where = place, place, widget.mapToGlobal(place)
            move = QMouseEvent(QEvent.Type.MouseMove, *where, Qt.MouseButton.NoButton, button, keys)
            QApplication.sendEvent(widget, move)
        if release:
            QTest.mouseRelease(widget, button, keys, end)

    def double_click(self, place):
        QTest.mouseClick(self.canvas.viewport(), LEFT, NO_KEYS, place)
        QTest.mouseDClick(self.canvas.viewport(), LEFT, NO_KEYS, place)

    def write(self, text):
        """Each character is one keystroke, sent to wherever the focus then is."""
        keys = {"\t": Qt.Key.Key_Tab, "\n": Qt.Key.Key_Return}
        for character in text:
            self.keystrokes += 1
            QTest.keyClick(self.focused(), keys.get(character, character))
        QApplication.processEvents()

    def picker(self):
        return next(iter(visible(self.window, Picker)), None)

    def offered(self):
        return [choice.title for choice in self.picker().choices]

    def pick_from_menu(self, text):
        menu = QApplication.activePopupWidget()
        (action,) = (each for each in menu.actions() if each.text().replace("&", "") == text)
        QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
        QApplication.processEvents()

    def command(self, text):
        self.keys("Ctrl+K")
        self.write(f"{text}\n")

    def wires(self):
        return {(wire.source, wire.target) for wire in self.editor.shown.graph.wires}

    def order(self):
        return [step.node.id for step in self.editor.shown_analysis.network]

    def between(self, source, target):
        return (self.port(source, "out") + self.port(target, "in")) / 2

    def drop_layer(self, key, place):
        """Drag from the palette. Only the window system's part, QDrag.exec, is played here."""
        viewport, dropped = self.canvas.viewport(), []

        class CarriedDrag(QDrag):
            def exec(self, action):
                if not dropped:
                    for kind in (QDragEnterEvent, QDragMoveEvent, QDropEvent):
                        event = drag_event(kind, place, self.mimeData())
                        QApplication.sendEvent(viewport, event)
                        dropped.append(event.isAccepted())

        self._monkeypatch.setattr(palette, "QDrag", CarriedDrag)
        layers = self.workspace.layers
        layers.tree.scrollToItem(layers.entries[key])
        start = layers.tree.visualItemRect(layers.entries[key]).center()
        self.drag(start, start + QPoint(60, 0), widget=layers.tree.viewport())
        assert dropped == [True] * 3
        return self.editor.selected_node.id

    def body(self, node_id):
        item = self.canvas.diagram.nodes[node_id]
        return self.canvas.mapFromScene(item.pos() + QPointF(WIDTH / 2, HEIGHT / 2))

    def tip_of(self, node_id):
        place = self.body(node_id)
        event = QHelpEvent(QEvent.Type.ToolTip, place, self.canvas.mapToGlobal(place))
        QApplication.sendEvent(self.canvas.viewport(), event)
        return QToolTip.text()

    def port(self, node_id, name):
        item = self.canvas.diagram.nodes[node_id]
        return self.canvas.mapFromScene(
            QPointF(*item.port_place(name, output=name.split()[0] != "in"))
        )

    def wire(self, source, target, port="out"):
        self.drag(self.port(source, port), self.port(target, "in"))

    def select(self, node_id, keys=NO_KEYS):
        if not self.canvas.isVisible():
            self.show_tab("Design")
        self.canvas.setFocus()
        self.click(self.canvas.viewport(), self.body(node_id), keys)

    def draw(self, *keys):
        """Drop these layers in rows and wire each to the last."""
        ids = []
        for index, key in enumerate(keys):
            ids.append(self.drop_layer(key, QPoint(110 + index % 4 * 184, 50 + index // 4 * 112)))
            if index:
                self.wire(ids[-2], ids[-1])
        return ids

    def field(self, node_id, setting):
        self.select(node_id)
        return self.workspace.inspector.page.forms[0].fields[setting]

    def set_epochs(self, count):
        self.show_tab("Training")
        self.type_into(self.workspace.recipe.form.fields["epochs"].control, str(count))

    def train(self):
        self.press("Train")
        assert self.window.training.active, self.told
        self.wait_until(lambda: not self.window.training.active)
        assert self.window.training.error is None

    def dialog(self):
        (dialog,) = (each for each in self.window.findChildren(CommandDialog) if each.isVisible())
        return dialog

    def run_dialog(self, destination):
        dialog = self.dialog()
        self.wait_until(dialog.start.isEnabled)
        self.type_into(dialog.destination, str(destination), enter=False)
        self.click(dialog.start)
        self.wait_until(dialog.start.isEnabled)
        outcome = dialog.outcome.text()
        self.press("Close", dialog)
        return outcome

    def export(self, format, destination):
        self.press("Export", self.window.toolbar)
        self.choose(self.dialog().format, format)
        return self.run_dialog(destination)

    def predict(self, source, destination):
        self.press("Predict", self.window.toolbar)
        self.type_into(self.dialog().input, str(source), enter=False)
        return self.run_dialog(destination)
