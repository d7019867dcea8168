"""The live views, read back off the screen."""

import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtWidgets import QApplication, QInputDialog, QToolButton

from layerloom.figures.kinds import Axis, Chart, Picture, Series, Tiles
from layerloom.figures.layout import Layout
from layerloom.figures.pixels import Sheet
from layerloom.figures.saving import save_figure
from layerloom.figures.tile_marks import marks
from layerloom.inspection.views import VIEWS
from layerloom.project import edits
from layerloom.workflows.templates import load_template
from layerloom_gui import theme
from layerloom_gui.views.more_epochs import MoreEpochs
from layerloom_gui.views.rate_finder import RateFinder
from tests.core.test_explanations import words
from tests.gui.plots import assert_on_screen, hover, place_on, position_of
from tests.gui.user import near, pixels, text_in, visible
from tests.helpers import train, with_recipe

# Between them, these have every view.
SHOWN_ON = {
    "xor": [
        "loss", "score", "rate", "gradients", "gradient-history", "updates", "units", "surface",
        "weight-histogram", "gradient-histogram", "activation-histogram", "boundary", "responses",
        "neurons",
    ],
    "regression": ["fit"],
    "vae": ["terms", "reconstructions", "latent", "decoder", "filters", "samples"],
    "shifts": ["feature-maps", "grad-cam", "convolution", "top-patches"],
    "forecast-lstm": ["forecast", "states", "time-gradients", "cell"],
    "char-rnn": ["generated", "next-character"],
    "translate-lstm": ["alignment"],
    "tagger": ["tags"],
    "transformer": ["attention"],
    "diffusion": ["denoising"],
    "gcn": ["graph", "messages"],
    "unet": ["masks"],
}  # fmt: skip


def begin(user, name, **recipe):
    project = load_template(name) if isinstance(name, str) else name
    if name in ("unet", "char-rnn", "transformer"):  # A whole epoch of these takes seconds.
        data = project.data
        project = project.replace(data=data.replace(origin=data.origin.replace(samples=100)))
    user.editor.open(with_recipe(project, **recipe), None)
    user.settle()


def drawn(user, card):
    user.wait_until(lambda: card.figure and not card.message.isVisible())
    QApplication.processEvents()
    return card


def opened(user, name):
    user.board.choose(name, True)
    return drawn(user, user.board[name])


def from_menu(user, card, *path):
    user.click(next(each for each in card.findChildren(QToolButton) if each.text() == "More"))
    actions = card.menu.actions()
    for text in path:
        (action,) = (each for each in actions if each.text() == text)
        actions = action.menu().actions() if action.menu() else []
    card.menu.close()
    assert action.isEnabled()
    action.trigger()


def test_the_list_above_has_every_view():
    assert sorted(name for names in SHOWN_ON.values() for name in names) == sorted(VIEWS)


@pytest.mark.parametrize("template", SHOWN_ON)
def test_each_view_puts_its_numbers_on_the_screen(user, template):
    begin(user, template, epochs=8 if template in ("xor", "gcn") else 1)
    user.train()
    for name in SHOWN_ON[template]:
        assert_on_screen(opened(user, name))


@pytest.mark.parametrize(
    ("template", "views"),
    [
        ("lenet5", "loss score gradients feature-maps"),
        ("spirals", "loss score gradients boundary responses"),
        ("vae", "loss gradients reconstructions latent decoder"),
        ("long-memory", "loss score gradients time-gradients states"),
    ],
)
def test_the_views_that_suit_a_network_open_by_themselves_and_fit(user, template, views):
    begin(user, template)
    assert user.board.opened == views.split()
    assert not user.board.shelf.horizontalScrollBar().isVisible()


def test_weights_are_the_same_with_every_view_with_none_and_headless(user, tmp_path):
    project = edits.as_variant(load_template("overfitting"), "Batch norm")
    begin(user, edits.set_settings(project, "dropout1", {"rate": 0.3}), epochs=40)
    expected = train(user.editor.project, tmp_path / "headless").weights_path.read_bytes()
    user.window.resize(6000, 768)
    for shown in (True, False):
        for name in user.board.offered:
            user.board.choose(name, shown)
        user.train()
        assert ("surface" in user.window.training.monitor.readings) == shown
        assert user.window.training.run.weights_path.read_bytes() == expected


def test_a_curve_reads_out_smooths_goes_log_enlarges_and_saves(user, tmp_path):
    begin(user, "xor", epochs=12)
    user.train()
    card, report = drawn(user, user.board["loss"]), user.window.training.report
    training, validation = card.figure.series
    assert f"best at {report.best_epoch:g}" in card.legend.text()
    hover(card.plot, 12, validation.y[-1])
    assert card.legend.read_out.startswith(("validation: epoch 12, ", "training: epoch 1"))
    from_menu(user, card, "Smoothing", "Strong")
    assert np.abs(np.diff(card.figure.series[1].y)).sum() < np.abs(np.diff(training.y)).sum() / 2
    from_menu(user, card, "Log scale")
    assert card.figure.y.log
    assert_on_screen(card)
    for suffix in ("png", "svg", "csv"):
        user.will_pick(tmp_path / "loss")
        from_menu(user, card, f"Save as {suffix.upper()}…")
    picture = np.array(Image.open(tmp_path / "loss.png"))
    assert picture.shape[1] > 1400 and (picture[0] == 255).all()
    assert "validation" in "".join(ElementTree.parse(tmp_path / "loss.svg").getroot().itertext())
    with open(tmp_path / "loss.csv", encoding="utf-8-sig", newline="") as file:
        saved = [float(row[2]) for row in csv.reader(file) if row[0] == "validation"]
    assert saved == validation.y.tolist()
    from_menu(user, card, "Enlarge")
    user.wait_until(lambda: card.width() > 600)
    assert_on_screen(card)
    card.window().close()
    assert card.isVisible() and card.window() is user.window
    from_menu(user, drawn(user, user.board["score"]), "Metric", "balanced accuracy")
    assert user.board["score"].heading.text() == "Balanced accuracy"
    from_menu(user, card, "Close")
    assert not card.isVisible()


def test_views_follow_a_node_inside_a_block_and_the_chosen_sample(user, monkeypatch):
    begin(user, "unet", epochs=1)
    user.train()
    card = opened(user, "feature-maps")
    user.canvas.reveal("down1/convs/conv1")
    user.wait_until(lambda: card.figure.title == "Feature maps of down1/convs/conv1")
    user.wait_until(
        lambda: "down1/convs/conv1" in user.window.training.monitor.readings["overview"].thumbnails
    )
    before = pixels(card.plot)
    user.press("Next sample", card)
    user.wait_until(lambda: card.figure.caption.endswith("sample 2"))
    assert (pixels(card.plot) != before).mean() > 0.1
    monkeypatch.setattr(QInputDialog, "getInt", lambda *_: (77, True))
    from_menu(user, card, "Choose a sample…")
    user.wait_until(lambda: card.figure.caption.endswith("sample 77"))


def test_the_heading_of_a_large_picture_is_no_larger_than_other_type():
    tiles = Tiles("", "", [Picture(np.eye(512))], headings=["image"])
    (heading,) = marks(sheet := Sheet(tiles, 900, 600), largest_type=14)
    assert heading.size * sheet.scale == pytest.approx(14)


def test_a_long_name_is_whole_where_there_is_room(tmp_path):
    name, bars = "Number of rotatable bonds", Series("", np.ones(1), np.zeros(1), "bars")
    chart = Chart("", "", Axis(""), Axis("", names=[name]), [bars])
    for width in (60, 180):
        save_figure(chart, path := tmp_path / "f.svg", Layout(width=width))
        assert (name in path.read_text(encoding="utf-8")) == (width == 180)


def test_pointing_at_a_map_outlines_what_it_sees_of_the_input(user):
    begin(user, "shifts", epochs=1)
    user.train()
    card = opened(user, "feature-maps")
    sheet = Sheet(card.figure, card.plot.box.width(), card.plot.box.height())
    left, top, width, height = sheet.area(1)
    edge = int(position_of(card.plot, sheet.input_width, 0).x())
    plain, outlines = pixels(card.plot), []
    for share in (0.3, 0.7):
        hover(card.plot, left + share * width, top + share * height)
        outlines.append(np.argwhere((pixels(card.plot) != plain).any(axis=2)[:, :edge]).max(axis=0))
    assert card.legend.read_out.startswith("map 2, row ") and (outlines[1] > outlines[0]).any()
    assert "■" in card.legend.text()


def test_dragging_through_the_latent_space_moves_the_decoder(user):
    begin(user, "autoencoder", epochs=1)
    user.train()
    latent, decoder = drawn(user, user.board["latent"]), drawn(user, user.board["decoder"])
    assert "Trouser" in latent.legend.text() and len(decoder.figure.pictures) == 36
    seen = []
    for x in latent.figure.x.limits:
        start, end = (position_of(latent.plot, at, 0).toPoint() for at in (0, 0.8 * x))
        user.drag(start, end, widget=latent.plot.viewport())
        point = user.window.training.monitor.watch.point
        assert point[0] == pytest.approx(0.8 * x, rel=0.1)
        user.wait_until(lambda point=point: f"at ({point[0]:.2f}" in decoder.figure.caption)
        seen.append(pixels(decoder.plot))
    assert np.abs(seen[0] - seen[1]).mean() > 5


def test_step_change_the_rate_slow_down_and_train_more(user):
    begin(user, "xor", epochs=2)
    training, controls = user.window.training, user.board.controls
    user.press("Step", controls)
    card = opened(user, "neurons")
    assert training.monitor.progress.step == 0
    for _ in range(4):
        user.click(card.diagram.next)
    assert "Back through linear2" in card.figure.caption
    user.click(card.diagram.sheet, place_on(card, card.figure.spots[2].area))
    assert card.figure.caption.endswith("Back through linear1, unit 3")
    arithmetic = words(card.figure)
    assert "slope of Tanh" in arithmetic
    user.keys("F7")
    user.wait_until(lambda: words(card.figure) != arithmetic)
    user.wait_until(lambda: user.window.run_status.text.text().endswith("after 1 step"))
    user.type_into(controls.rate, "fast")
    assert controls.rate.text() == "0.03"
    user.type_into(controls.rate, "0,01")
    user.choose(controls.pace, "30 steps/s")
    user.press("Resume")
    user.wait_until(lambda: not training.active)
    assert training.report.rate_changes[0][1] == 0.01
    assert user.editor.project.recipe.learning_rate == 0.03
    assert "rate changed" in opened(user, "loss").legend.text()
    assert near(user.board["loss"].plot, theme.SERIES[3]).any()
    user.choose(controls.pace, "Full speed")
    user.press("More epochs")
    (dialog,) = visible(user.window, MoreEpochs)
    user.type_into(dialog.epochs, "3")
    user.wait_until(lambda: not training.active)
    assert training.project.recipe.learning_rate == 0.01
    assert user.board["loss"].figure.series[1].x.tolist() == [1, 2, 3, 4, 5]


def test_the_finder_sets_the_projects_rate(user):
    begin(user, "xor", learning_rate=1e-5)
    user.press("Find", user.board.controls)
    (finder,) = visible(user.window, RateFinder)
    assert_on_screen(drawn(user, finder.card))
    suggested = finder.card.figure.marks[0][0]
    user.click(finder.use)
    assert 0.003 < user.editor.project.recipe.learning_rate == suggested < 1


def test_a_diagnosis_marks_its_node_and_its_remedy_is_one_click(user):
    begin(user, edits.as_variant(load_template("vanishing-gradients"), "Sigmoid"))
    bare = pixels(user.canvas.viewport())
    user.train()
    training = user.window.training
    user.wait_until(lambda: "overview" in training.monitor.readings)
    user.qtbot.wait(50)
    assert "vanishes on its way back" in text_in(user.board.findings)
    assert "vanishes on its way back" in user.tip_of("linear1")
    tints = training.monitor.readings["overview"].gradients
    assert tints["linear1"] < 0.2 < 0.8 < tints["act8"]
    assert (pixels(user.canvas.viewport()) != bare).any(axis=2).mean() > 0.02
    user.press("Use ReLU and He's first weights")
    assert user.editor.project.graph.by_id()["act1"].type == "relu"
    user.train()
    assert not user.board.findings.isVisible()
    user.board.menu.aboutToShow.emit()
    marked = pixels(user.canvas.viewport())
    next(each for each in user.board.menu.actions() if each.text().startswith("Thumb")).trigger()
    assert "overview" not in training.monitor.watch.probes
    assert (pixels(user.canvas.viewport()) != marked).any()


def test_compared_variants_share_the_gradients_and_hidden_views_are_not_measured(user):
    begin(user, "vanishing-gradients", epochs=1)
    training = user.window.training
    user.window.train(variants=True)
    user.wait_until(lambda: not training.active)
    card = drawn(user, user.board["gradients"])
    first_layers = {series.name: series.x[0] for series in card.figure.series}
    assert first_layers["ReLU"] > 100 * first_layers["Sigmoid"]
    assert_on_screen(card)
    user.show_tab("Data")
    assert training.monitor.watch.probes <= {"overview"}


def test_a_nan_is_shown_on_its_node_and_the_kept_weights_can_be_looked_at(user):
    project = edits.dissolve(load_template("regression"), "tanh1", "tanh2")
    begin(user, project, optimiser="sgd", learning_rate=50)
    user.press("Train")
    user.wait_until(lambda: not user.window.training.active)
    (finding, *_) = user.window.training.findings
    assert "stopped being a finite number" in text_in(user.board.findings)
    assert "stopped being a finite number" in user.tip_of(finding.node)
    assert drawn(user, user.board["fit"]) and not user.board.controls.extender.isEnabled()
    user.press("Set the learning rate to 5")
    assert user.editor.project.recipe.learning_rate == 5
