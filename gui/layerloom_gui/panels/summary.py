"""The model in figures: its totals, the memory to train it, and a row for each layer."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from layerloom.analysis.costs import flops, receptive_fields, training_memory
from layerloom.runtime.base.errors import counted
from layerloom_gui.quantities import brief, in_bytes
from layerloom_gui.state.editor import Editor
from layerloom_gui.widgets import column, label, tooltip

_COLUMNS = {
    "Layer": "",
    "Output": "For one sample.",
    "Parameters": "",
    "FLOPs": "For one sample, forwards. A multiplication and its addition count as two.",
    "Receptive field": "How much of the input one position can see.",
}
_ID = Qt.ItemDataRole.UserRole


class SummaryPanel(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self.totals, self.memory = label(style="heading", wrap=True), label("", "muted", wrap=True)
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setUniformRowHeights(True)
        self.table.setAccessibleName("Layers of the model")
        self.table.setHeaderLabels(list(_COLUMNS))
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.header().setStretchLastSection(False)
        self.table.setObjectName("summary")
        for index, help in enumerate(_COLUMNS.values()):
            self.table.headerItem().setToolTip(index, tooltip(help))
        _align(self.table.headerItem())
        self.setFocusProxy(self.table)
        self.setLayout(
            column(column(self.totals, self.memory, margin=12, spacing=4), self.table, spacing=0)
        )
        self._rows: dict[str, QTreeWidgetItem] = {}
        self.table.itemSelectionChanged.connect(self._select_nodes)
        editor.settled.connect(self._refresh)
        editor.place_changed.connect(self._refresh)
        editor.selection_changed.connect(self._mark_selection)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        self._show_totals()
        editor, scrolled = self._editor, self.table.verticalScrollBar().value()
        fields = receptive_fields(editor.analysis, editor.entered)
        self.table.blockSignals(True)
        self.table.clear()
        self._rows = {}
        for step in editor.shown_analysis.network:
            plan = step.plan
            counts = (
                f"{plan.parameters:,}" if plan.parameters else "",
                brief(flops(step)) if flops(step) else "",
            )
            field = str(fields.get(step.node.id, "all")) if plan.output.spatial else ""
            cells = [step.node.name, str(plan.output), *counts, field]
            row = self._rows[step.node.id] = QTreeWidgetItem(self.table, cells)
            row.setData(0, _ID, step.node.id)
            _align(row)
        self.table.blockSignals(False)
        self.table.doItemsLayout()
        self.table.verticalScrollBar().setValue(scrolled)
        self._mark_selection()

    def _show_totals(self) -> None:
        analysis = self._editor.analysis
        if analysis.errors:
            self.totals.setText("The totals appear once the network has no errors.")
            self.memory.setText("")
            return
        memory = training_memory(self._editor.project, analysis)
        self.totals.setText(
            f"{counted(analysis.parameters, 'parameter')} · "
            f"{brief(sum(map(flops, analysis.network)))} FLOPs a sample · "
            f"about {in_bytes(memory.total)} to train"
        )
        self.memory.setText(
            f"Weights {in_bytes(memory.weights)}, gradients {in_bytes(memory.gradients)}, "
            f"optimiser {in_bytes(memory.optimiser)}, and {in_bytes(memory.activations)} of "
            f"activations for a batch of {memory.batch:,}. Data and torch come on top."
        )

    def _mark_selection(self) -> None:
        self.table.blockSignals(True)
        for node_id, row in self._rows.items():
            row.setSelected(node_id in self._editor.selection)
        self.table.blockSignals(False)
        if (node := self._editor.selected_node) and node.id in self._rows:
            self.table.scrollToItem(self._rows[node.id])

    def _select_nodes(self) -> None:
        self._editor.select(row.data(0, _ID) for row in self.table.selectedItems())


def _align(row: QTreeWidgetItem) -> None:
    for index in range(1, len(_COLUMNS)):
        row.setTextAlignment(index, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
