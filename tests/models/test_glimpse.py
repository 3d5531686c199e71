import jax
import numpy as np

import zoo
from zoo.models.glimpse import retina, scan_path

scan = jax.jit(scan_path, static_argnums=(1, 2, 3))


def test_the_eye_visits_peaks_in_order_and_does_not_return():
    priority = np.zeros((1, 8, 10), np.float32)
    priority[0, 1, 7:9], priority[0, 6, 2], priority[0, 6, 8] = 50, 40, 30
    places, heights = scan(priority, (16, 20), 3, 4.0)
    np.testing.assert_allclose(places[0], [[2.5, 15.5], [12.5, 4.5], [12.5, 16.5]], atol=1e-4)
    np.testing.assert_allclose(heights[0], [50, 40, 30], atol=1e-4)


def test_more_fixations_than_places_stay_finite():
    assert all(np.isfinite(x).all() for x in scan(np.ones((1, 2, 2), np.float32), (4, 4), 3, 6.0))


def test_the_fovea_is_sharp_and_each_ring_is_twice_as_wide():
    ramp = np.float32(100 * np.arange(24)[:, None] + np.arange(32))[None, :, :, None]
    with jax.default_matmul_precision("highest"):
        seen = jax.jit(retina, static_argnums=(2, 3))(ramp, np.float32([[[10, 15]]]), 3, 2)
    np.testing.assert_allclose(seen[0, 0, ..., 0], ramp[0, 9:12, 14:17, 0], atol=0.01)
    np.testing.assert_allclose(seen[0, 0, ..., 1], ramp[0, 8:13:2, 13:18:2, 0], atol=0.01)


def test_what_is_never_fixated_is_not_seen():
    model = zoo.create_model("glimpse", fixations=1, fovea=4, rings=1, hidden=(8, 8))
    images = np.zeros((3, 32, 32, 1), np.float32)
    images[:, 4:8, 4:8], images[1, 24:28, 24:28], images[2, 5, 5] = 5, 0.5, 0
    logits = np.array(jax.jit(lambda x: model.init_with_output(jax.random.key(0), x)[0])(images))
    np.testing.assert_allclose(logits[1], logits[0], atol=1e-5)
    assert np.abs(logits[2] - logits[0]).max() > 0.01
