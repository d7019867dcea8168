"""The pages for when nothing is selected: the network, or the block that the user is inside."""

from functools import partial

from PySide6.QtWidgets import QHBoxLayout

from layerloom.layers import block_edits
from layerloom.project.graph import BLOCK_PREFIX, ENTRY, EXIT, Block
from layerloom_gui.canvas import commands
from layerloom_gui.panels.form import add_row
from layerloom_gui.panels.page import Page, heading
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import STRETCH, LineEdit, button, column, label, row, tool

_NETWORK_HINT = (
    "Select a node to change its settings, or press Tab to add one.\n\n"
    "Ctrl+K finds any command, and F1 lists the keys and gestures."
)
_PORTS_HINT = (
    "A port has the name of its node. To make a Loop, set an input to read each step or a state."
)
_BLOCK_HINT = "To expose a setting, select a layer and click the link beside its number."


class NetworkPage(Page):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._about = label(wrap=True)
        name = self.name_row("Names the class in the generated code.")
        hint = label(_NETWORK_HINT, "muted", wrap=True)
        self.setLayout(column(heading("Network"), self._about, name, hint, STRETCH))

    def refresh(self) -> None:
        project = self.editor.project
        self.name.setText(project.title)
        self._about.setText(project.description)
        self._about.setVisible(bool(project.description))

    def rename(self, name: str) -> None:
        self.editor.apply("rename", self.editor.project.replace(title=name))


class BlockPage(Page):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.about = LineEdit()
        self.about.editingFinished.connect(self._describe)
        form = self.name_row("Names the block in the palette, and its class in the code.")
        add_row(form, "Description", self.about, "Shown in the palette.")
        self.exposed: list[tuple[LineEdit, LineEdit]] = []
        rows = [self._exposed_row(index) for index in range(len(self._block.settings))]
        keep = partial(editor.attempt, partial(commands.keep_in_library, editor))
        self.setLayout(
            column(
                heading("Block"),
                label("An edit here changes every use of the block.", wrap=True),
                form,
                label("Ports", "heading"),
                row(
                    button("Add an input", partial(commands.add_port, editor, ENTRY)),
                    button("Add an output", partial(commands.add_port, editor, EXIT)),
                ),
                label(_PORTS_HINT, "muted", wrap=True),
                label("Exposed settings and their defaults", "heading"),
                *rows,
                label(_BLOCK_HINT, "muted", wrap=True),
                button("Keep in my library", keep),
                STRETCH,
                spacing=6,
            )
        )

    @staticmethod
    def subject(editor: Editor) -> object:
        return len(editor.project.blocks[editor.blocks[-1]].settings)

    def refresh(self) -> None:
        self.name.setText(self._name)
        self.about.setText(self._block.description)
        for (name, default), setting in zip(
            self.exposed, self._block.settings.items(), strict=True
        ):
            name.setText(setting[0])
            default.setText(f"{setting[1]:.10g}")

    def rename(self, name: str) -> None:
        self.editor.apply("rename", block_edits.rename_block(self.editor.project, self._name, name))

    @property
    def _name(self) -> str:
        return self.editor.blocks[-1]

    @property
    def _block(self) -> Block:
        return self.editor.project.blocks[self._name]

    def _exposed_row(self, index: int) -> QHBoxLayout:
        name, default = LineEdit(), LineEdit()
        name.setAccessibleName("Name of the exposed setting")
        default.setAccessibleName("Default of the exposed setting")
        default.setMaximumWidth(72)
        for line in (name, default):
            line.editingFinished.connect(partial(self._exposed_typed, index))
        self.exposed.append((name, default))
        return row(
            name, default, tool("close", "Stop exposing", partial(self._hide, index)), spacing=4
        )

    def _exposed_typed(self, index: int) -> None:
        name, default = (line.take_typed() for line in self.exposed[index])
        if name is None and default is None:
            return
        editor, old = self.editor, list(self._block.settings)[index]

        def change() -> None:
            project = editor.project
            if default is not None:
                layer = editor.layers[BLOCK_PREFIX + self._name]
                value = getattr(layer.checked({old: layer.described()[old].read(default)}), old)
                block = self._block.replace(settings={**self._block.settings, old: value})
                project = block_edits.with_block(project, self._name, block)
            if name is not None:
                project = block_edits.rename_exposed(project, self._name, old, name)
            editor.apply("change exposed setting", project)

        editor.attempt(change)
        self.refresh()

    def _hide(self, index: int) -> None:
        setting = list(self._block.settings)[index]
        project = block_edits.stop_exposing(self.editor.project, self._name, setting)
        self.editor.apply(f"stop exposing {setting}", project)

    def _describe(self) -> None:
        if (text := self.about.take_typed()) is not None:
            block = self._block.replace(description=text)
            self.editor.apply(
                "describe", block_edits.with_block(self.editor.project, self._name, block)
            )
