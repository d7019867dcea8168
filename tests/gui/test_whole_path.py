"""From an empty canvas to an export that stands alone."""

import numpy as np
import onnxruntime
from PIL import Image
from safetensors.numpy import load_file

from layerloom.workflows.templates import load_template
from layerloom_gui import theme
from tests.gui.plots import position_of
from tests.gui.user import near, pixels, shades
from tests.helpers import read_csv, run_without_layerloom, train

BLUE, ORANGE, GREEN = theme.SERIES[:3]


def start_on(user, folder):
    user.press("Empty canvas")
    user.will_pick(folder)
    user.show_tab("Data")
    user.press("Folder…")
    user.settle()
    user.show_tab("Design")


def save_and_reopen(user, path):
    project = user.editor.project
    user.will_pick(path)
    user.keys("Ctrl+S")
    user.keys("Ctrl+N")
    assert not user.canvas.diagram.nodes
    assert not user.board["loss"].plot.isVisible()
    user.keys("Ctrl+O")
    user.settle()
    assert user.editor.project == project
    assert user.told == []


def assert_live_views_are_drawn(user):
    board = user.board
    user.wait_until(lambda: all(board[name].figure for name in board.opened))
    for view in (board[name] for name in ("loss", "score") if name in board.opened):
        for colour in (BLUE, ORANGE):
            assert near(view.plot, colour).any(axis=0).sum() > 8, (view.title, colour)
    bars = near(board["gradients"].plot, GREEN).any(axis=1)
    assert np.count_nonzero(bars[1:] & ~bars[:-1]) == 2  # one for each layer with weights
    assert shades(board[board.opened[-1]].plot) > 100


def test_draw_train_watch_save_reopen_and_export_a_cnn(user, pictures, tmp_path):
    start_on(user, pictures)
    user.draw("input", "conv", "relu", "max_pool", "flatten", "linear", "output")
    user.type_into(user.field("conv1", "channels").control, "6")
    assert user.canvas.diagram.nodes["pool1"].face.shape == "6×14×14"
    assert user.canvas.diagram.nodes["output1"].face.severity == "error"
    user.press("Let linear1 give 3")
    assert user.window.status.counts.text() == f"{6 * 9 + 6 + 6 * 14 * 14 * 3 + 3:,} parameters"
    user.train()
    assert user.window.training.report.metrics["test"]["accuracy"] > 0.85
    assert_live_views_are_drawn(user)
    before = pixels(user.board["feature-maps"].plot)
    user.select("pool1")
    user.wait_until(lambda: user.board["feature-maps"].heading.text() == "Feature maps of pool1")
    assert (pixels(user.board["feature-maps"].plot) != before).mean() > 0.1

    save_and_reopen(user, tmp_path / "cnn.layerloom")
    assert_live_views_are_drawn(user)
    assert "Wrote 120 predictions" in user.predict(pictures, tmp_path / "window.csv")
    for format, name in (("Python", "model"), ("ONNX", "m.onnx"), ("safetensors", "m.safetensors")):
        assert "agrees" in user.export(format, tmp_path / name)
    run_without_layerloom(tmp_path / "model", "predict.py", pictures, "--out", "export.csv")
    rows = read_csv(tmp_path / "window.csv")
    assert read_csv(tmp_path / "model/export.csv") == rows
    assert np.mean([row["file"].startswith(row["prediction"]) for row in rows]) > 0.9
    image = np.asarray(Image.open(pictures / rows[0]["file"]), np.float32)[None, None]
    (found,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"input1": image})
    assert np.allclose(found, [float(value) for value in list(rows[0].values())[2:]], atol=1e-5)
    trained = load_file(tmp_path / "cnn.runs/run-1/weights.safetensors")
    assert np.array_equal(
        load_file(tmp_path / "m.safetensors")["conv1.weight"], trained["conv1.weight"]
    )


def test_draw_train_watch_save_reopen_and_export_an_autoencoder(user, pictures, tmp_path, cli):
    start_on(user, pictures)
    user.draw("input", "conv", "relu", "max_pool", "conv_transpose", "sigmoid", "output")
    user.choose(user.field("output1", "target").control, "image (reconstruct)")
    user.click(user.field("deconv1", "channels").word)
    user.set_epochs(60)
    user.train()
    assert_live_views_are_drawn(user)

    save_and_reopen(user, tmp_path / "autoencoder.layerloom")
    view = user.board["reconstructions"]
    user.wait_until(view.plot.isVisible)
    # Read the first pair back off the screen: an input, and beside it a likeness.
    screen = pixels(view.plot)[..., 0]
    columns = [*range(28), *range(29, 57)]
    places = [[position_of(view.plot, x + 0.5, y + 0.5) for x in columns] for y in range(28)]
    pair = np.array([[screen[int(each.y()), int(each.x())] for each in row] for row in places])
    original, result = pair[:, :28].ravel(), pair[:, 28:].ravel()
    assert np.corrcoef(original, result)[0, 1] > 0.8
    assert original.std() > 30 and not np.array_equal(original, result)

    assert "agrees" in user.export("Python", tmp_path / "model")
    cli("predict", "autoencoder.runs/run-1", pictures, "--out", "ours.csv", "--images", "ours")
    arguments = [pictures, "--out", "theirs.csv", "--images", "theirs"]
    run_without_layerloom(tmp_path / "model", "predict.py", *arguments)
    rows = read_csv(tmp_path / "ours.csv")
    assert read_csv(tmp_path / "model/theirs.csv") == rows
    for row in rows:
        drawn = (tmp_path / "ours" / row["file"]).read_bytes()
        assert (tmp_path / "model/theirs" / row["file"]).read_bytes() == drawn


def test_two_clicks_train_a_template_to_the_same_weights_as_headless(user, tmp_path):
    user.click(user.window.welcome.cards["lenet5"])
    user.train()
    assert "Test accuracy 8" in user.window.run_status.text.text()
    headless = train(load_template("lenet5"), tmp_path / "headless")
    assert user.window.training.run.weights_path.read_bytes() == headless.weights_path.read_bytes()
