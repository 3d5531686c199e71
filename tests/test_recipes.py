import pytest

from zoo import ZooError, recipes
from zoo.api.resolving import resolve
from zoo.api.runs import default_folder
from zoo.config import Recipe
from zoo.models import registry


@pytest.mark.parametrize("name", recipes.builtin_files())
def test_every_builtin_recipe_is_valid(name):
    recipe = resolve(recipes.read_config(name)).recipe
    assert (recipe.epochs is None) != (recipe.steps is None)
    registry.create_model(recipe.model, **recipe.architecture)


def test_the_pair_overrides_the_model_and_the_user_overrides_both():
    pair = resolve({"model": "lenet", "dataset": "mnist"}).recipe
    assert pair.augment.shift == recipes.read_config("lenet_mnist")["augment"]["shift"]
    assert pair.loss.label_smoothing == recipes.read_config("lenet")["loss"]["label_smoothing"]
    own = resolve(
        {"model": "lenet", "dataset": "mnist", "steps": 7, "augment": {"shift": 5}}
    ).recipe
    assert (own.steps, own.epochs, own.augment.shift) == (7, None, 5)


def test_a_dataset_name_cannot_pick_another_models_recipe():
    assert recipes.defaults_for("alexnet", "small") == recipes.read_config("alexnet")


def test_settings_are_read_as_toml_values_or_as_text():
    settings = ["a=1", "b.c=1e-3", "b.d=True", "e=[8, 4]", "f=8,4", "g=my data.csv", "h=a {}, b"]
    assert recipes.from_settings(settings) == {
        "a": 1,
        "b": {"c": 0.001, "d": True},
        "e": [8, 4],
        "f": [8, 4],
        "g": "my data.csv",
        "h": "a {}, b",
    }


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("learning_rate=1", "Did you mean 'optimizer.learning_rate'"),
        ("optimiser.warmup=0.1", "Did you mean 'optimizer.warmup'"),
        ("optimizer.learning_rate=-1", "optimizer.learning_rate = -1"),
        ("optimizer.learning_rate=nan", "optimizer.learning_rate = nan"),
        ('batch_size="32"', "batch_size = '32'"),
        ("data.holdout=1", "data.holdout = 1"),
        ("precision=float16", "'float32' or 'bfloat16'"),
        ("optimizer=sgd", "Its keys are optimizer.name"),
        ("model.hidden=3", "under architecture: hidden"),
        ("epochs", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(ZooError, match=message):
        recipes.validated(Recipe, recipes.from_settings(setting))


@pytest.mark.parametrize("key", ["lr", "optimizer.nesterov", "data.augment"])
def test_a_key_that_is_no_near_miss_gets_a_short_list_and_no_guess(key):
    with pytest.raises(ZooError, match="Choose from") as error:
        recipes.validated(Recipe, recipes.from_settings(f"{key}=1"))
    assert "Did you mean" not in str(error.value) and str(error.value).count(",") < 24


def test_an_absent_recipe_file_is_called_absent():
    with pytest.raises(ZooError, match=r"^There is no recipe file absent\.toml") as error:
        recipes.read_config("absent.toml")
    assert "Did you mean" not in str(error.value) and "lenet" not in str(error.value)


def test_a_broken_file_is_named_with_its_line(tmp_path):
    (tmp_path / "mine.toml").write_text("epochs = 1\nmodel = lenet\n")
    with pytest.raises(ZooError, match=r"mine\.toml.*line 2"):
        recipes.read_config(tmp_path / "mine.toml")


@pytest.mark.parametrize(
    ("asked", "folder"),
    [({}, "lenet-digits-aa0bbb46"), ({"model": "mlp", "dataset": "mnist"}, "mlp-mnist-d5cf77e2")],
)
def test_new_keys_do_not_move_a_released_recipe_to_another_folder(asked, folder):
    assert default_folder(resolve(asked).recipe, None).path.name == folder
