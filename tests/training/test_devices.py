"""Several devices, several processes, and lowering for devices that are not here."""

import functools
import json
import signal
import socket
import time

import jax
import numpy as np
import pytest

import zoo
from tests.support import TINY_DUAL, bands, finish, start, write_folder
from zoo.api.resolving import resolve
from zoo.checkpoints.run_folder import RunFolder
from zoo.data.preprocessing import Preprocessing
from zoo.models import registry
from zoo.models.calling import Caller, initialize
from zoo.sharding import Placement
from zoo.training.contrastive import CaptionTargets, Contrastive
from zoo.training.objectives import Classification
from zoo.training.optimizers import make_optimizer, make_schedule
from zoo.training.step import Batch, Constants, State, Step
from zoo.training.trainer import freezing_for

# Plain gradient descent, since Adam would hide a gradient scaled by the number of devices.
SGD = {"optimizer.name": "sgd", "optimizer.learning_rate": 0.01, "batch_size": 8, "steps": 6}
RECIPES = {
    "stock_net": SGD | {"augment.shift": 1},
    "dual_encoder": TINY_DUAL | SGD | {"architecture.tower_options": {"hidden": [128]}},
}
SCRIPT = """
import json, sys, tests.support, zoo
for options in json.loads(sys.argv[1]):
    zoo.train(**options)
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return str(write_folder(tmp_path_factory.mktemp("bands"), ["a", "b", "c"], each=12))


def jobs(data, folder, changes=(), **options):
    return [
        {"model": model, "dataset": data, "workdir": str(folder / model), "checkpoint_every": 3}
        | {"set": settings | dict(changes), **options}
        for model, settings in RECIPES.items()
    ]


@pytest.fixture(scope="module")
def alone(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    finish(start("-c", SCRIPT, json.dumps(jobs(data, folder))))
    return folder


def assert_close(folder, alone):
    for model in RECIPES:
        found, expected = (zoo.load(each / model).variables for each in (folder, alone))
        jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-5), found, expected)
        rows, wanted = (RunFolder(each / model).read_metrics() for each in (folder, alone))
        for row, other in zip(rows, wanted, strict=True):
            assert row | {"seconds": 0} == pytest.approx(other | {"seconds": 0}, abs=1e-3)


def test_four_devices_match_one_and_their_run_resumes_on_two(data, alone, tmp_path):
    sharded = jobs(data, tmp_path, {"shard_parameters": True})
    check = """
from tests.support import bands
images, labels = bands(103)
data = images, ["abc"[each] for each in labels[::-1]]
results = [zoo.evaluate(sys.argv[2], data, split='all', batch_size=n) for n in (1, 32, 256)]
print(json.dumps(results))
"""
    output, _ = finish(
        start("-c", SCRIPT + check, json.dumps(sharded), tmp_path / "stock_net", devices=4)
    )
    assert_close(tmp_path, alone)
    images, labels = bands(103)
    expected = zoo.evaluate(
        tmp_path / "stock_net", (images, ["abc"[each] for each in labels[::-1]]), split="all"
    )
    for result in json.loads(output):
        assert (result["examples"], result["confusion"]) == (103, expected["confusion"])
        assert result["loss"] == pytest.approx(expected["loss"], rel=1e-3)

    for model in RECIPES:
        RunFolder(tmp_path / model).keep_only([0, 3])
    # A batch of 8 does not divide among three devices, so two of them are used.
    _, errors = finish(start("-c", SCRIPT, json.dumps(jobs(data, tmp_path)), devices=3))
    assert "6 or 9 would. Using 2" in errors
    assert_close(tmp_path, alone)


UNSHARED = """
import json, sys, time, zoo, zoo.sharding
zoo.sharding.SECONDS_TO_APPEAR = 0
try:
    zoo.train(**json.loads(sys.argv[1])[0])
except zoo.ZooError as error:
    print(error, flush=True)
    time.sleep(60)
"""


def cluster(data, *folders):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = {"coordinator": address, "num_processes": 2, "changes": {"shard_parameters": True}}
    return [
        start("-c", SCRIPT, json.dumps(jobs(data, folders[-n], process_id=n, **options)))
        for n in (0, 1)
    ]


def test_processes_without_a_shared_folder_are_refused_and_stop_on_sigterm(
    data, tmp_path, monkeypatch
):
    monkeypatch.setitem(globals(), "SCRIPT", UNSHARED)
    processes = cluster(data, tmp_path / "here", tmp_path / "there")
    try:
        for process in processes:
            lines = (line for line in process.stdout if line.strip() and "Gloo" not in line)
            assert "Process 1 does not see" in next(lines)
        for process in processes:
            process.terminate()
            process.wait(20)
    finally:
        for process in processes:
            process.kill()
    assert processes[0].returncode == -signal.SIGTERM and not list(tmp_path.iterdir())


def test_two_processes_match_one_also_after_one_is_killed(data, alone, tmp_path):
    tmp_path /= "runs [2]"
    processes, run = cluster(data, tmp_path), RunFolder(tmp_path / "stock_net")
    try:
        while 3 not in run.steps():
            assert processes[0].poll() is None, processes[0].communicate()[1]
            time.sleep(0.002)
    finally:
        for process in reversed(processes):
            process.kill()
            process.communicate()
    assert run.steps() == [0, 3]
    for process in cluster(data, tmp_path):
        finish(process)
    assert_close(tmp_path, alone)


@pytest.mark.parametrize("model", [name for name in zoo.list_models() if registry.is_builtin(name)])
def test_every_training_step_lowers_for_gpu_and_tpu(model):
    entry, recipe = registry.lookup(model), resolve({"model": model})[0]
    preprocessing = Preprocessing(shape=(64, 64, 3), mean=(0.5,), std=(0.25,))
    caller = Caller(zoo.create_model(model, **recipe.architecture), preprocessing, "bfloat16")
    images, rows = np.zeros((2, *preprocessing.shape), np.uint8), np.arange(2)
    draw = functools.partial(initialize, caller.module, jax.random.key(0))
    variables = jax.eval_shape(draw, np.float32(images))  # Lowering needs only shapes.
    objective, targets = Classification(recipe.rule), rows
    if entry.dual:
        objective = Contrastive(caller)
        targets = CaptionTargets(np.ones((3, 4), np.int32), rows, rows, rows)
    schedule = make_schedule(recipe.optimizer, 10)
    freezing = freezing_for(recipe, variables)
    optimizer = make_optimizer(recipe.optimizer, recipe.rule, schedule, freezing.trained)
    placement = Placement(tuple(jax.devices()[:1]))
    step = Step(caller, objective, optimizer, schedule, freezing, recipe.augment, placement)
    params, frozen, collections = step.split(variables)
    state = State(params, collections, jax.eval_shape(optimizer.init, params))
    arguments = state, Constants(0, frozen, targets, images), Batch(0, rows, rows > 0, None)
    exported = jax.export.export(jax.jit(step.one), platforms=["cuda", "tpu"])(*arguments)
    has_filters = any(each.ndim == 4 and len(each) < 14 for each in (params | frozen).values())
    # The CPU's path has none of the stock primitive; ViT's patches are a product everywhere.
    assert ("stablehlo.convolution" in exported.mlir_module()) == (has_filters and model != "vit")
    assert len(exported.out_avals) > len(params)
