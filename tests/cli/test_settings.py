"""Every flag and key takes effect or is refused. A new one fails here until it has a value below.

Each is changed alone, and what the command prints and writes must change with it.
"""

import importlib
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from absl import flags

import zoo
from tests.support import TINY_DUAL, bands, write_folder, write_table
from zoo import recipes
from zoo.api.neuron import Settings as NeuronSettings
from zoo.checkpoints.storage import checksum
from zoo.cli.main import COMMANDS, main
from zoo.config import EvaluationConfig, Recipe
from zoo.interpret.optimizing import Optimization
from zoo.studies.catalog import STUDIES

# A value that is not the default, by the flag's name or by the end of the key.
VALUES = dict(
    each.split("=", 1)
    for each in """
    model=mlp dataset=../other config=../recipe.toml workdir=elsewhere epochs=2 steps=3 seed=1
    fewest_steps=9 batch_size=4 batch_parts=2 precision=bfloat16 rule=hebb init_from=../second
    freeze=fc1 freeze_statistics=true shard_parameters=true evaluations=2 architecture={gain=2.0}
    task=probe checkpoint_every=2 data_dir=nowhere learning_rate=0.3
    holdout=0.5 holdout_seed=1 validation=../other image_size=8 channels=3 image_column=photo
    label_column=kind caption_column=text skip_unreadable=true group_column=b drop_columns=a
    keep_columns=id class_folders=inner search.set_sizes=2 search.train=8 search.val=8
    search.test=8 search.grid=3 search.seed=1
    flip=true shift=1 rotate=5.0 zoom=0.3 cutout=2 name=sgd schedule=constant warmup=0.5
    momentum=0.1 weight_decay=0.5 clip_norm=0.001 rate_scale={logits=3.0} classification=margin
    label_smoothing=0.3 contrastive=sigmoid templates=some{} vocabulary=700 every=2 keep=1
    initial=false log_spaced=3 seconds=1e-9
    checkpoint=../second split=train limit=4 noise=0.5 noise_seed=1 shots=1 layer=logits
    report=r.html predictions=p.csv output=other classes=a,b top_k=2 query=b format=stablehlo
    layers=fc1.pre pool=max crop=false labels=true units=1 unit=1 position=centre text=a
    direction=../direction.npy minimize=true variations=2 facet=../other top=1 filters=true
    fourier=false decorrelate=false jitter=0.4 diversity=3.0 facet_strength=2.0 lower_layer=fc1
    categories=a,b labeller=../dual sheet=sheet words=a,b buckets=3 per_bucket=2 written=1
    rdms=../other.npy against=../second against_layers=fc1 bootstraps=5 permutations=5
    devices=2 mode=infer trace=trace plot=p.png scale=full settings=true
    coordinator=host:1 num_processes=2 process_id=1 distributed=true
    """.split()  # noqa: SIM905
)

# These are obeyed, and by design change no result here. Each has a test of its own.
SILENT = {
    "skip_unreadable": "nothing is unreadable",
    "shard_parameters": "there is one device",
    "batch_parts": "the gradient is the whole batch's",
    "distributed": "it would look for a cluster",
    "batch_size": "outside training, it changes only speed",
    "pool": "the layer has no map",
    "crop": "the images have the input's shape",
    "seconds": "it goes by the clock",
    "settings": "the study itself would take minutes",
    "decorrelate": "the images are grey",
}

RUN = "--checkpoint=../run"
BASES = {
    "train": "--model=mlp --set=architecture.hidden=[4] --dataset=../bands --epochs=1 "
    "--batch_size=2",
    "train on a table": "--model=perceptron --dataset=../table.csv --steps=6",
    "evaluate": f"{RUN} --output=out.json",
    "predict": f"{RUN} ../bands/a",
    "search": "--checkpoint=../dual --query=a ../bands",
    "export": f"{RUN} --output=out.safetensors",
    "extract": f"{RUN} --layers=fc1 --output=out.npz",
    "visualize": f"{RUN} --layer=fc1 --units=0 --steps=2 --output=out.npz",
    "neuron": f"{RUN} --layer=fc1 --unit=0 --steps=0 --set=per_bucket=1 --set=buckets=2 "
    "--sheet=first --output=out",
    "rsa": f"{RUN} --rdms=../rdms.npy --layers=fc1 --bootstraps=2 --permutations=2 --output=out",
    "benchmark": "../timings.json",
    "study": "depth --settings",
    "list": "",
}
SCHEMAS = {"train": Recipe, "visualize": Optimization, "neuron": NeuronSettings}
SCHEMAS |= dict.fromkeys(("evaluate", "extract", "rsa"), EvaluationConfig)


def names_of(base):
    """Its flags, and then the keys that no flag stands for."""
    command, values = base.split()[0], flags.FlagValues()
    importlib.import_module(f"zoo.cli.{command}").define_flags(values)
    keys = recipes.keys_of(SCHEMAS[command]) if command in SCHEMAS else ()
    own = [f"--{name}" for name in values if name != "set"]
    return [*own, *(f"--set={key}" for key in keys if key not in values)]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("settings"), np.arange(40)
    write_folder(folder / "bands", ["a", "b"], each=10)
    write_folder(folder / "other", ["a", "b"], each=10, seed=1)
    write_table(folder / "table.csv", id=rows, a=np.sin(rows), b=rows % 10, label=rows % 3)
    (folder / "recipe.toml").write_text("seed = 5")
    (folder / "timings.json").write_text("[]")
    np.save(folder / "direction.npy", np.ones(4))
    for name, seed in (("rdms", 0), ("other", 1)):
        np.save(folder / f"{name}.npy", 1 - np.corrcoef(bands(20, seed=seed)[0].reshape(20, -1)))
    for name, seed in (("run", 0), ("second", 1)):
        small = {"architecture.hidden": [4], "data.holdout": 0.4}
        zoo.train("mlp", folder / "bands", workdir=folder / name, steps=9, seed=seed, set=small)
    zoo.train("dual_encoder", folder / "bands", workdir=folder / "dual", steps=1, set=TINY_DUAL)
    return folder


def outcome(words, folder, capsys):
    """The status, and all that was printed and written, apart from times and the recipe itself."""
    status, printed = main(words), capsys.readouterr()
    if status:
        return status, printed.err
    if words[0] == "train":
        run = Path(re.search("Run folder: (.*)", printed.out)[1])
        scored = (run / "metrics.jsonl").read_text().count("val_score")
        steps = sorted(path.name for path in run.glob("checkpoints/*"))
        return 0, (checksum(zoo.load(run).variables), scored, steps, run.parent.name)
    files = {
        str(x): x.read_bytes() for x in Path().rglob("*") if x.is_file() and x.suffix != ".npz"
    }
    arrays = {(x.name, k): v.tobytes() for x in Path().glob("*.npz") for k, v in np.load(x).items()}
    return 0, (printed.out, files, arrays)


@pytest.mark.parametrize("base", BASES)
def test_every_setting_takes_effect_or_is_refused(base, home, capsys, monkeypatch, no_report):
    monkeypatch.setattr("zoo.reports.findings.save_figure", lambda *_, **__: None)
    words, folder = [base.split()[0], *BASES[base].split()], home / base

    def run(*more):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        monkeypatch.chdir(folder)
        return outcome([*words, *more], folder, capsys)

    usual, ignored = run(), []
    assert usual[0] == 0 and run() == usual
    for name in names_of(base):
        key = re.sub(r"^--(set=)?", "", name)
        short = key[key.index("search.") :] if "search." in key else key.rpartition(".")[2]
        value = VALUES[short]
        if short in SILENT and (words[0], short) != ("train", "batch_size"):
            continue
        if (words[0], key) == ("train", "model"):
            value = "perceptron" if "mlp" in words[1] else value
        if (key, words[0]) == ("epochs", "train") and "--steps=6" in words:
            continue  # --steps replaces --epochs, as its help says.
        if key == "output" and (match := re.search(r"out(\.\w+)", BASES[base])):
            value += match[1]
        if run(f"{name}={value}") == usual:
            ignored.append(name)
    assert ignored == []


def test_every_command_is_walked():
    assert set(COMMANDS) <= set(BASES)


@pytest.mark.parametrize("study", STUDIES)
def test_every_setting_of_a_study_is_read_somewhere(study):
    module = importlib.import_module(f"zoo.studies.{study}")
    code = "".join(path.read_text() for path in Path(zoo.__file__).parent.rglob("studies/**/*.py"))
    assert [
        key for key in module.Settings.model_fields if not re.search(rf'[."]{key}\b', code)
    ] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"set": "epochs=2"}, "only single steps are timed"),
        ({"set": "batch_size=2"}, "gives that, for each row"),
        ({"set": "optimizer.name=sgd", "mode": "infer"}, "nothing is trained"),
        ({"set": "data.holdout=0.2"}, "data.holdout = 0.2 would have no effect"),
    ],
)
def test_a_benchmark_refuses_what_it_does_not_time(options, message):
    with pytest.raises(zoo.ZooError, match=message):
        zoo.benchmark("mlp", **options)


def test_another_image_size_is_used_if_the_layers_allow_it(band_run, band_folder, tmp_path):
    with pytest.raises(zoo.ZooError, match="at 24x24: the tensors do not fit"):
        zoo.evaluate(band_run, set={"data.image_size": 24})
    net = zoo.train("cornet", band_folder, workdir=tmp_path, steps=1, set={"architecture.steps": 1})
    assert zoo.evaluate(net, set={"data.image_size": 24})["loss"] != zoo.evaluate(net)["loss"]
    with pytest.raises(zoo.ZooError, match="Running it at 500000x500000 takes"):
        zoo.evaluate(net, set={"data.image_size": 500_000})
