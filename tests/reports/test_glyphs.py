import io
import warnings

import numpy as np

from zoo.data import glyphs
from zoo.reports.figures import panels, save_figure
from zoo.reports.stimuli import Stimuli


def drawn(label):
    figure, [axes] = panels(width=2, height=1)
    axes.barh([label], [1], label=label)
    axes.legend(title=label)
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # matplotlib warns of every letter that it draws as a box.
        save_figure(figure, content := io.BytesIO(), format="png", dpi=40)
    return content.getvalue()


def test_labels_in_other_scripts_can_be_told_apart():
    assert drawn("猫") != drawn("犬")
    images = np.zeros((1, 8, 8, 1), np.uint8)
    cat, dog = (Stimuli(images, [label], np.zeros(1), None).sheet() for label in "猫犬")
    assert (cat != dog).any()


def test_a_letter_comes_from_a_font_that_has_it_or_is_written_as_its_code():
    text, [font] = glyphs.legible(
        "é\N{MATHEMATICAL BOLD FRAKTUR CAPITAL A}"
    )  # As matplotlib's STIX has.
    assert len(text) == 2 and font.name != "DejaVu Sans"
    assert glyphs.legible("a\U0010fffd") == ("a[U+10FFFD]", [])
