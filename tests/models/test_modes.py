"""A user's module trains in training mode, or is refused."""

import pytest
from flax import linen as nn

import zoo
from tests.support import bands
from zoo.models import registry


class IsTraining(nn.Module):
    num_classes: int

    @nn.compact
    def __call__(self, x, is_training=False):
        x = nn.BatchNorm(use_running_average=not is_training, name="norm")(x.reshape(len(x), -1))
        return nn.Dense(self.num_classes)(x)


class OtherKeyword(nn.Module):
    num_classes: int

    @nn.compact
    def __call__(self, x, inference=True):
        return nn.Dense(self.num_classes)(x.reshape(len(x), -1))


class ModeAsField(nn.Module):
    num_classes: int
    frozen: bool = True

    @nn.compact
    def __call__(self, x):
        return nn.Dense(self.num_classes)(
            nn.Dropout(0.5, deterministic=self.frozen)(x.reshape(len(x), -1))
        )


@pytest.fixture
def train(tmp_path, monkeypatch, no_report):
    monkeypatch.setattr(registry, "_MODELS", dict(registry._MODELS))

    def train(factory):
        zoo.register_model("own", factory)
        return zoo.train("own", bands(30), workdir=tmp_path, steps=2)

    return train


def test_is_training_is_understood(train):
    assert train(IsTraining).variables["batch_stats"]["norm"]["mean"].any()


@pytest.mark.parametrize(
    ("module", "cause"), [(OtherKeyword, "'inference'"), (ModeAsField, "Dropout_0")]
)
def test_a_module_that_cannot_be_told_its_mode_is_refused(module, cause, train):
    with pytest.raises(zoo.ZooError, match=f"{cause}.*train, training, is_training"):
        train(module)


def test_an_nnx_module_is_refused_bridged_or_not(train):
    try:
        from flax import nnx
    except (ImportError, AttributeError):
        pytest.skip("flax.nnx does not import with this JAX")
    for factory in (
        lambda num_classes: nnx.bridge.to_linen(nnx.Linear, 144, num_classes),
        lambda num_classes: nnx.Dropout(0.5),
    ):
        with pytest.raises(zoo.ZooError, match="is an NNX module"):
            train(factory)
