"""Which method a shape gets."""

import pytest

from zoo.layers.convolution import choose_method, choose_narrow
from zoo.layers.direct import Direct
from zoo.layers.narrow import BatchLastWinograd, Stacked
from zoo.layers.windows import Window
from zoo.layers.winograd import PooledWinograd, Winograd

PADDED = Window(3, 1, 1)


@pytest.mark.parametrize(
    ("shape", "features", "window"),
    [
        ((128, 32, 32, 3), 64, PADDED),
        ((16, 56, 56, 64), 128, Window(3, 2, 1)),
        ((16, 56, 56, 64), 256, Window(1)),
        ((1, 7, 7, 512), 512, PADDED),
        ((16, 56, 56, 64), 64, Window(11)),
    ],
    ids=["few channels", "strided", "pointwise", "too few tiles", "huge kernel"],
)
def test_direct_where_winograd_cannot_win(shape, features, window):
    assert choose_method(shape, features, window) == Direct(window)


def test_only_training_takes_the_least_accurate_tile():
    assert choose_method((128, 8, 8, 384), 256, PADDED) == Winograd(PADDED, 4, 8)


def test_tiles_cover_only_the_rows_that_a_pool_reads():
    assert choose_method((512, 15, 15, 64), 256, PADDED, True) == PooledWinograd(PADDED, 7, 7)


def test_lenet_runs_batch_last_unless_the_batch_is_tiny():
    assert isinstance(choose_narrow((128, 28, 28, 1), 6, Window(5, 1, 2)).inner, Stacked)
    assert isinstance(choose_narrow((128, 14, 14, 6), 16, Window(5)).inner, BatchLastWinograd)
    assert choose_narrow((1, 14, 14, 6), 16, Window(5)) is None
