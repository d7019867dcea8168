"""The one table of actions that feeds menus, toolbar, shortcuts, command palette and key sheet."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QWidget

from layerloom.workflows.labelling.labels import can_label
from layerloom_gui import preferences, theme
from layerloom_gui.canvas import commands
from layerloom_gui.presenting import Presentation
from layerloom_gui.workbench import Workbench


@dataclass(frozen=True)
class Action:
    name: str
    text: str
    run: Callable[[], object]
    keys: str = ""  # alternatives are separated by "; "
    picture: str = ""
    enabled: Callable[[], object] = lambda: True
    on_welcome: bool = False
    on_canvas: bool = False  # its keys mean something else in other widgets
    checked: Callable[[], bool] | None = None
    synonyms: str = ""  # further words that the command palette finds it by


Table = dict[str, list[Action | None]]  # each menu's actions; None is a separator


def shown_keys(action: Action) -> list[str]:
    """As this system writes them."""
    keys = QKeySequence.listFromString(action.keys) if action.keys else []
    return [each.toString(QKeySequence.SequenceFormat.NativeText) for each in keys]


def action_table(
    window: Workbench, find_command: Callable[[], None], show_keys: Callable[[], None]
) -> Table:
    editor, files, training = window.editor, window.files, window.training
    workspace, controls = window.workspace, window.workspace.board.controls

    def steerable() -> bool:
        return training.active and not training.monitor.stopping

    # fmt: off
    return {
        "&File": [
            Action("welcome", "&Templates", window.toggle_welcome, "Ctrl+T", "home-outline",
                   lambda: window.has_project, on_welcome=True),
            Action("new", "&New", files.new, "Ctrl+N", on_welcome=True),
            Action("open", "&Open…", files.open, "Ctrl+O", "folder-open-outline", on_welcome=True),
            Action("open_run", "Open a r&un…", files.open_run, on_welcome=True),
            None,
            Action("save", "&Save", files.save, "Ctrl+S", "content-save-outline"),
            Action("save_as", "Save &as…", files.save_as, "Ctrl+Shift+S"),
            Action("save_picture", "Save the &diagram…", window.save_picture, "Ctrl+Shift+E",
                   enabled=lambda: editor.nodes),
            Action("import", "&Import a model…", window.import_model, "Ctrl+I", on_welcome=True),
            Action("export", "&Export…", window.export, "Ctrl+E", "export-variant"),
            Action("pack", "&Pack with its data…", window.pack),
            None,
            Action("exercise", "Set an e&xercise…", window.set_exercise,
                   enabled=lambda: editor.project.data),
            Action("mark", "&Mark hand-ins…", window.mark, enabled=lambda: editor.project.exercise),
            None,
            Action("quit", "&Quit", window.close, "Ctrl+Q", on_welcome=True),
        ],
        **_editing(window),
        "&View": _viewing(window),
        "&Run": [
            Action("train", "&Train", window.train, "F5; Ctrl+R", "play",
                   lambda: not training.active),
            Action("cross_validate", "Cross-&validate", window.cross_validate,
                   enabled=lambda: not training.active,
                   synonyms="cross-validation crossvalidation k-fold folds cv"),
            Action("pause", "&Pause", training.toggle_pause, "F6", "pause", steerable),
            Action("stop", "&Stop", training.stop, "Shift+F5", "stop", steerable),
            Action("resume_run", "Resume the r&un", window.resume,
                   enabled=lambda: training.can_resume),
            Action("enqueue", "&Queue another run", window.enqueue, "Ctrl+Shift+R",
                   enabled=lambda: steerable() and editor.project.data),
            Action("step", "Step one &batch", controls.step, "F7",
                   enabled=lambda: controls.can_step),
            Action("more", "Train &more epochs…", controls.more_epochs,
                   enabled=lambda: training.can_extend),
            Action("fine_tune", "Fine-tu&ne", controls.fine_tune,
                   enabled=lambda: controls.can_fine_tune),
            Action("find_rate", "&Find a learning rate…", controls.find_rate,
                   enabled=lambda: controls.can_start),
            None,
            Action("draw_points", "&Draw the points…", window.draw_points,
                   enabled=lambda: window.plane and not training.active),
            Action("keep_variant", "&Keep present settings as a variant", workspace.keep_variant),
            Action("compare", "&Compare variants", lambda: window.train(variants=True), "Ctrl+F5",
                   "chart-multiple", lambda: editor.project.variants and not training.active),
            None,
            Action("label", "&Label images…", window.label_images,
                   enabled=lambda: can_label(window.data.settings, window.data.dataset)),
            Action("predict", "P&redict…", window.predict, "Ctrl+P", "table-arrow-right",
                   lambda: window.has_models),
        ],
        "&Help": [
            Action("commands", "Find a &command…", find_command, "Ctrl+K; Ctrl+Shift+P; F3",
                   on_welcome=True),
            Action("keys", "&Keys and gestures", show_keys, "F1", on_welcome=True),
            Action("about", "&About Layerloom", window.about, on_welcome=True),
        ],
    }
    # fmt: on


def _editing(window: Workbench) -> Table:
    editor, canvas, problems = window.editor, window.workspace.canvas, window.workspace.problems

    def command(name: str, text: str, run: Callable[..., object], keys: str,
                enabled: Callable[[], object], *, on_canvas: bool = False) -> Action:  # fmt: skip
        return Action(name, text, partial(run, editor), keys, "", enabled, on_canvas=on_canvas)

    layers, block = (
        partial(commands.selected_layers, editor),
        partial(commands.selected_block, editor),
    )
    nodes = partial(commands.removable, editor)
    # fmt: off
    return {
        "&Edit": [
            Action("undo", "&Undo", editor.undo, "Ctrl+Z", "undo", lambda: editor.undoable),
            Action("redo", "&Redo", editor.redo, "Ctrl+Shift+Z; Ctrl+Y", "redo",
                   lambda: editor.redoable),
            None,
            command("cut", "Cu&t", commands.cut, "Ctrl+X", nodes, on_canvas=True),
            command("copy", "&Copy", commands.copy, "Ctrl+C", nodes, on_canvas=True),
            Action("paste", "&Paste", canvas.paste, "Ctrl+V", on_canvas=True),
            Action("duplicate", "Dup&licate", canvas.duplicate, "Ctrl+D; Shift+D", enabled=nodes,
                   on_canvas=True),
            command("delete", "&Delete", commands.delete, "Del; Backspace; X",
                    lambda: editor.selection, on_canvas=True),
            command("dissolve", "Delete and close the &gap",
                    partial(commands.delete, close_gap=True), "Ctrl+Del; Ctrl+Backspace", nodes,
                    on_canvas=True),
            None,
            command("select_all", "Select &all", commands.select_all, "Ctrl+A; A",
                    lambda: editor.nodes, on_canvas=True),
            Action("find", "&Find a node…", canvas.find_node, "Ctrl+F",
                   enabled=lambda: editor.nodes),
            None,
            Action("next_problem", "Go to the &next problem", problems.show_next, "F8",
                   enabled=problems.located),
            Action("fix", "Apply the fi&x", problems.fix_current, "Ctrl+.",
                   enabled=problems.fixable),
        ],
        "&Node": [
            Action("add", "&Add a layer…", canvas.quick_add, "Tab; Shift+A", "plus-box-outline",
                   on_canvas=True),
            Action("note", "Add a &note", canvas.add_note, "N", on_canvas=True),
            None,
            Action("enter", "&Open block or settings", canvas.open_selected, "Return; Enter",
                   enabled=lambda: editor.selected_nodes, on_canvas=True),
            Action("rename", "&Rename", canvas.rename, "F2", enabled=lambda: editor.selected_node),
            Action("swap", "&Swap for another layer…", canvas.swap, "S; Shift+S", enabled=layers,
                   on_canvas=True),
            command("bypass", "&Bypass", commands.toggle_bypass, "Ctrl+B", layers),
            Action("wire", "&Wire to…", canvas.wire_to, "W", on_canvas=True,
                   enabled=lambda: editor.selected_path),
            command("disconnect", "&Disconnect inputs", commands.disconnect, "Shift+W",
                    lambda: editor.selected_nodes, on_canvas=True),
            None,
            command("group", "&Group into a block", commands.group, "Ctrl+G", layers),
            Action("ungroup", "&Ungroup", canvas.ungroup, "Ctrl+Shift+G; Ctrl+Alt+G",
                   enabled=block),
            command("leave", "&Leave the block", commands.leave_block, "Alt+Up",
                    lambda: editor.entered),
            command("keep_block", "&Keep the block in my library", commands.keep_in_library, "",
                    lambda: block() or editor.block),
            None,
            Action("save_values", "Save its &values…", window.save_values,
                   enabled=lambda: window.can_save_values,
                   synonyms="embed embeddings features activations codes"),
            None,
            Action("tidy", "&Tidy up the layout", canvas.tidy, "Ctrl+L", "sitemap-outline",
                   lambda: editor.nodes),
        ],
    }
    # fmt: on


def _viewing(window: Workbench) -> list[Action | None]:
    workspace, canvas = window.workspace, window.workspace.canvas

    def switch(name: preferences.Switch, text: str, keys: str = "") -> Action:
        def toggle() -> None:
            preferences.toggle(name)
            canvas.minimap.refresh()

        return Action(
            name, text, toggle, keys, on_canvas=True, checked=partial(preferences.is_on, name)
        )

    def part(name: str, text: str, widget: QWidget, keys: str) -> Action:
        return Action(name, text, lambda: widget.setVisible(widget.isHidden()), keys,
                      checked=lambda: not widget.isHidden())  # fmt: skip

    def look(choice: theme.Choice, text: str) -> Action:
        return Action(f"theme_{choice}", text, partial(theme.choose, choice), on_welcome=True,
                      checked=lambda: theme.chosen() == choice)  # fmt: skip

    places = {"the canvas": canvas, "the palette": workspace.layers, **workspace.panels}
    # fmt: off
    return [
        Action("fit", "&Fit the network", canvas.fit, "Ctrl+0", "fit-to-screen-outline"),
        Action("frame", "Fit the &selection", canvas.frame_selection, "F; Home; .", on_canvas=True),
        Action("zoom_in", "Zoom &in", lambda: canvas.zoom_by(1.25), "Ctrl++; Ctrl+="),
        Action("zoom_out", "Zoom &out", lambda: canvas.zoom_by(0.8), "Ctrl+-"),
        switch("snap", "S&nap while moving"),
        switch("minimap", "&Minimap", "Alt+M"),
        None,
        *(
            Action(f"go_{number}", f"Go to {title}", partial(workspace.focus, panel),
                   f"Ctrl+{number}" if number < 10 else "")
            for number, (title, panel) in enumerate(places.items(), 1)
        ),
        None,
        part("show_palette", "&Palette", workspace.layers, "Ctrl+["),
        part("show_side", "Si&de panel", workspace.side, "Ctrl+]"),
        part("show_below", "Li&ve views", workspace.below, "Ctrl+J"),
        Action("reset_layout", "&Reset the layout", workspace.reset_layout),
        Action("present", "Presentation &mode", Presentation(canvas, workspace.layers).toggle,
               "F11", on_welcome=True, checked=theme.is_zoomed),
        None,
        look("system", "Theme of the s&ystem"),
        look("light", "&Light theme"),
        look("dark", "Dar&k theme"),
    ]
    # fmt: on
