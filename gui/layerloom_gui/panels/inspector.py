"""The Layer tab: it shows the page that suits the selection."""

from layerloom.project.graph import NOTE
from layerloom_gui.panels.layer_pages import LayerPage, SeveralPage
from layerloom_gui.panels.note import NotePage
from layerloom_gui.panels.page import Page
from layerloom_gui.panels.whole_pages import BlockPage, NetworkPage
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import Scroller, column


class Inspector(Scroller):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self._built_for: object = None
        self.page: Page
        editor.changed.connect(self._refresh)
        editor.selection_changed.connect(self._refresh)
        self._refresh()

    def focus_settings(self) -> None:
        self.page.first_control().setFocus()

    def _refresh(self) -> None:
        editor = self._editor
        kind: type[Page] = BlockPage if editor.block else NetworkPage
        if node := editor.selected_node:
            kind = NotePage if node.type == NOTE else LayerPage
        elif editor.selected_nodes:
            kind = SeveralPage
        # Rebuilding for a mere change of value would take the focus from the user.
        wanted = kind, editor.entered, kind.subject(editor)
        if wanted != self._built_for:
            self._built_for, self.page = wanted, kind(editor)
            self.fill(column(self.page, margin=12))
        self.page.refresh()
