"""The selected node: its name, settings, shapes and explanation."""

from PySide6.QtWidgets import QVBoxLayout

from layerloom.layers import LAYERS
from layerloom.layers.base import Layer
from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import BLOCK_PREFIX, NOTE, Node
from layerloom.project.schema import DataField, Role, Schema
from layerloom_gui import theme
from layerloom_gui.panels.form import Form, add_row, form_layout
from layerloom_gui.panels.note import NoteEditor
from layerloom_gui.panels.sketch import TypedShape
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import STRETCH, LineEdit, Scroller, column, label

_ROLES: dict[str, Role] = {"input field": "input", "target field": "target"}


class Inspector(Scroller):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self._built_for: object = ()
        self._node: Node | None = None
        self.form: Form | None = None
        editor.changed.connect(self._refresh)
        editor.selection_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        project, node = self._editor.project, self._editor.selected_node
        schema = project.data_schema
        # Rebuilding for a mere change of value would take the focus from the user.
        subject = node and (
            node.id,
            node.type,
            [field.name for field in schema.fields],
            _twins(project, node),
            [] if project.data else [field.name for field in _fields_used(node, schema)],
        )
        self._node = node
        if node and node.type == NOTE:
            if subject != self._built_for:
                self._built_for, self.form = subject, None
                self.fill(
                    column(label("Note", "heading"), NoteEditor(self._editor, node.id), margin=12)
                )
            return
        if subject != self._built_for:
            self._built_for, self.form = subject, None
            self.fill(self._node_layout(node) if node else self._network_layout())
        if node:
            self._show_node(node)
        else:
            self.name.setText(project.title)
            self._about.setText(project.description)
            self._about.setVisible(bool(project.description))

    def _name_row(self, heading: str, help: str) -> QVBoxLayout:
        title = label(heading)
        title.setFont(theme.font(15, bold=True))
        self.name = LineEdit()
        self.name.editingFinished.connect(self._rename)
        self._about = label(wrap=True)
        form = form_layout()
        add_row(form, "Name", self.name, help)
        return column(title, self._about, form, margin=12, spacing=6)

    def _network_layout(self) -> QVBoxLayout:
        layout = self._name_row("Network", "Names the class in the generated code.")
        hint = (
            "Select a node to change its settings.\n\n"
            "Scroll to zoom. To pan, drag with the right or middle button, or hold Space."
        )
        layout.addSpacing(8)
        layout.addLayout(column(label(hint, "muted", wrap=True), STRETCH), 1)
        return layout

    def _node_layout(self, node: Node) -> QVBoxLayout:
        layer, project = self._editor.layers.get(node.type), self._editor.project
        layout = self._name_row(layer.title if layer else node.type, "Also its name in the code.")
        if layer:
            self.form = Form(
                layer, _field_options(project.data_schema) | {"twin": _twins(project, node)}
            )
            self.form.edited.connect(self._set)
            for field in [] if project.data else _fields_used(node, project.data_schema):
                layout.addWidget(TypedShape(self._editor, field, "Shape"))
            layout.addWidget(self.form)
            layout.addSpacing(4)
            layout.addWidget(label(layer.explanation(), "muted", wrap=True))
            layout.addWidget(label(layer.formula, "formula", wrap=True))
        layout.addStretch(1)
        return layout

    def _show_node(self, node: Node) -> None:
        steps = self._editor.analysis.steps
        self.name.setText(node.name)
        if self.form:
            self.form.show_values(node.settings)
        text = "Its shape is not known yet."
        if step := steps.get(node.id):
            if self.form:
                self.form.hide_settings(step.plan.idle_settings)
            given = ", ".join(str(steps[w.source].outputs[w.source_port]) for w in step.wires)
            text = " → ".join(filter(None, [given, ", ".join(map(str, step.outputs.values()))]))
            if step.plan.parameters:
                text += f"\n{step.plan.parameters:,} parameters"
        self._about.setText(text)

    def _rename(self) -> None:
        editor, name = self._editor, self.name.text().strip()
        if name and self.name.isModified():
            node, project = self._node, editor.project
            renamed = edits.rename(project, node.id, name) if node else project.replace(title=name)
            editor.apply("rename", renamed)
        self._refresh()

    def _set(self, name: str, value: object) -> None:
        if node := self._node:
            setting = self._editor.layers[node.type].described()[name]
            changes = {name: None if value == setting.default else value}
            project = edits.set_settings(self._editor.project, node.id, changes)
            self._editor.apply(f"change {setting.label.lower()}", project)


def _twins(project: Project, node: Node) -> list[tuple[str, object]]:
    """The other uses of its block, whose weights it could share."""
    alike = (
        n for n in project.graph.nodes if n.type == node.type and n.type.startswith(BLOCK_PREFIX)
    )
    return [("its own", ""), *((f"those of {n.name}", n.id) for n in alike if n.id != node.id)]


def _fields_used(node: Node, schema: Schema) -> list[DataField]:
    described = LAYERS.get(node.type, Layer).described().values()
    named = (
        schema.find(str(node.settings.get(each.name, "")), _ROLES[each.kind])
        for each in described
        if each.kind in _ROLES
    )
    return [field for field in named if field]


def _field_options(schema: Schema) -> dict[str, list[tuple[str, object]]]:
    """The first field of a role is stored as "", so that the node follows a change of data."""
    options: dict[str, list[tuple[str, object]]] = {}
    for kind, role in _ROLES.items():
        names = [field.name for field in schema.fields if field.role == role]
        options[kind] = [(name, "" if name == names[0] else name) for name in names]
    inputs = (field.name for field in schema.fields if field.role == "input")
    options["target field"] += [(f"{name} (reconstruct)", name) for name in inputs]
    return options
