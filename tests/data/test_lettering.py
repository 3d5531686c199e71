import numpy as np
import pytest

from zoo import ZooError
from zoo.data.lettering import Style, drawn, require_drawable, varied_styles, written_on


def inked(picture):
    return np.nonzero((picture != picture[0, 0]).any(axis=2))


@pytest.mark.parametrize("text", ["I", "Christmas", "United States of America", "Žižek $$$"])
def test_any_text_fills_its_share_of_the_picture_and_stays_inside(text):
    rows, columns = inked(drawn(text, (200, 200, 3)))
    assert max(np.ptp(columns) / 160, np.ptp(rows) / 80) == pytest.approx(1, abs=0.12)
    for style in varied_styles(12):
        places = np.concatenate(inked(drawn(text, (200, 200, 3), style)))
        assert places.min() > 0 and places.max() < 199


def test_styles_differ_and_repeat_with_their_seed():
    assert len({drawn("cat", (48, 48, 3), each).tobytes() for each in varied_styles(8)}) == 8
    assert varied_styles(8) == varied_styles(8) != varied_styles(8, seed=1)


def test_ink_has_its_colour_and_grey_pictures_have_one_channel():
    red = drawn("blue", (64, 64, 3), Style(ink="red"))
    assert (red[..., 0] == 255).all() and red[..., 1:].min() == 0
    grey = drawn("7", (28, 20, 1))
    assert (grey.shape, grey.dtype, grey.min(), grey.max()) == ((28, 20, 1), np.uint8, 0, 255)


def test_writing_changes_only_the_label_and_not_the_original():
    photo = np.full((100, 100, 3), 90, np.uint8)
    result = written_on(photo, "iPod", Style(width=0.4, centre=(0.7, 0.2)))
    rows, columns = inked(result)
    assert (rows.mean(), columns.mean()) == pytest.approx((20, 70), abs=1.5)
    assert (result.min(), result.max()) == (0, 255) and (photo == 90).all()


def test_letters_that_a_font_lacks_are_refused():
    with pytest.raises(ZooError, match="Cannot draw '猫' of 'a 猫'"):
        require_drawable(["Žižek $$$", "Москва", "Ελλάδα", "a 猫"], varied_styles(6))
