import numpy as np

from zoo.data.order import Order


def test_each_epoch_has_every_example_once_in_a_new_order():
    epochs = Order(10, 4, seed=0).rows(0, 5).reshape(2, 10)
    assert (np.sort(epochs) == np.arange(10)).all()
    assert (epochs[0] != epochs[1]).any()


def test_a_step_depends_only_on_the_seed():
    assert (Order(10, 4, 3).rows(7) == Order(10, 4, 3).rows(0, 9)[7]).all()
    assert (Order(10, 4, 3).rows(0, 9) != Order(10, 4, 4).rows(0, 9)).any()


def test_each_example_is_mirrored_in_one_of_two_epochs():
    order = Order(10, 4, seed=0)
    rows = order.rows(0, 5)
    assert sorted(rows[order.mirrored(0, rows)]) == list(range(10))
