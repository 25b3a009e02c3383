"""The axis explorer and a slider, worked from the keyboard in their lessons."""

from lab import ROOT
from playwright.sync_api import expect

expect.set_options(timeout=60_000)


def test_the_axis_explorer_follows_its_ticks_and_steps(lab):
    with lab.open(ROOT / "notebooks" / "06_batch_norm_axes.ipynb") as notebook:
        notebook.run(through="explorers.batch_norm_axes(")
        output = notebook.output("explorers.batch_norm_axes(")
        expect(output).to_contain_text("2 groups of 12")

        output.get_by_role("checkbox", name="N").press("Space")
        expect(output).to_contain_text("This is instance normalization")
        expect(output).to_contain_text("tf.nn.moments(x, axes=[1, 2], keepdims=True)")
        expect(output).to_contain_text("mean (2, 1, 1, 2)")

        output.get_by_role("button", name="variance").press("Enter")
        expect(output).to_contain_text("Step: variance")
        expect(output).to_contain_text("11.667")  # the variance of 0, 2, 4, 6, 8, 10

        for name in "HW":
            output.get_by_role("checkbox", name=name).press("Space")
        expect(output).to_contain_text("Tick at least one axis")
        assert notebook.problems() == []


def test_a_slider_redraws_its_picture_and_readout(lab):
    with lab.open(ROOT / "notebooks" / "01_dense.ipynb", dark=True) as notebook:
        notebook.run(through="explorers.weights_move_a_line(")
        output = notebook.output("explorers.weights_move_a_line(")
        slider, picture = output.get_by_role("slider").first, output.locator("img")
        readout = output.locator(".widget-html-content").last
        expect(slider).to_be_visible()
        expect(picture).to_be_visible()
        words, pixels = readout.text_content(), picture.screenshot()

        slider.press("Home")
        expect(readout).not_to_have_text(words)
        assert picture.screenshot() != pixels
        assert notebook.problems() == []
