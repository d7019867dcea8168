"""What the pages of the Layer tab have in common."""

from PySide6.QtWidgets import QFormLayout, QLabel, QWidget

from layerloom_gui import theme
from layerloom_gui.panels.form import add_row, form_layout
from layerloom_gui.panels.layer_form import LayerForm
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import LineEdit, label


class Page(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self.editor = editor
        self.forms: list[LayerForm] = []
        self.name: LineEdit  # if it has a `name_row`

    @staticmethod
    def subject(editor: Editor) -> object:
        """The page is built anew when this changes, and otherwise only refreshed."""
        return None

    def refresh(self) -> None:
        raise NotImplementedError

    def rename(self, name: str) -> None:
        raise NotImplementedError

    def first_control(self) -> QWidget:
        controls = (c for form in self.forms for c in form.controls())
        return next(controls, self.findChild(LineEdit) or self)

    def name_row(self, help: str) -> QFormLayout:
        self.name = LineEdit()
        self.name.editingFinished.connect(self._name_typed)
        add_row(layout := form_layout(), "Name", self.name, help)
        return layout

    def _name_typed(self) -> None:
        if (name := self.name.take_typed()) is None:
            return
        if not (name and self.editor.attempt(lambda: self.rename(name))):
            self.refresh()


def heading(text: str) -> QLabel:
    title = label(text, wrap=True)
    title.setFont(theme.font(15, bold=True))
    return title
