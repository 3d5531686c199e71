"""Times the real training step, or inference, for every combination of the lists.

Example: zoo benchmark --model=lenet,resnet18 --batch_size=32,128 --output=here.json
Compare: zoo benchmark here.json there.json --plot=speed.png
"""

from typing import Any

from absl import flags

from zoo import recipes
from zoo.cli import shared_flags
from zoo.files import check_output
from zoo.reports import benchmarks

TAKES_OPERANDS = True


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_list("model", "lenet", "names from `zoo list models`", values)
    flags.DEFINE_list("batch_size", "128", "examples a step, over all devices", values)
    flags.DEFINE_list("precision", "float32", "float32, bfloat16 or both", values)
    flags.DEFINE_list("devices", "1", "numbers of local devices", values)
    flags.DEFINE_string("mode", "train", "train or infer", values)
    flags.DEFINE_float("seconds", 3.0, "about how long to time each row", 0, None, values)
    flags.DEFINE_integer(
        "image_size", None, "the images' side; by default the model's", 1, None, values
    )
    flags.DEFINE_string("dataset", None, "real data, in place of random images", values)
    shared_flags.data_dir(values)
    flags.DEFINE_string("trace", None, "a folder for a profiler trace of each row", values)
    flags.DEFINE_string("output", None, "a JSON file for the rows", values)
    flags.DEFINE_string("plot", None, "a .png, .svg or .pdf file for a plot of the rows", values)
    shared_flags.settings(values, "architecture.hidden=[1024]")


def check_flags(operands: list[str], given: dict[str, Any]) -> None:
    if operands:
        timing = dict.fromkeys(given.keys() - {"plot"}, True)
        recipes.refuse_flags("results are read from files, and nothing is timed", **timing)


def run(operands: list[str], plot: str | None, **options: Any) -> None:
    check_output(plot, *benchmarks.PLOT_ENDINGS)
    if operands:
        rows = benchmarks.read_results(operands)
        print(benchmarks.table(rows))
    else:
        for name in ("batch_size", "devices"):
            options[name] = shared_flags.numbers(name, options[name], int)
        from zoo.api.benchmark import benchmark

        rows = benchmark(**options)
        print(benchmarks.table(rows))
        for row in rows[:1]:
            versions = ", ".join(f"{name} {number}" for name, number in row["versions"].items())
            print(f"{row['device']}; float32 products in {row['matmul_precision']}; {versions}")
    if plot:
        benchmarks.write_plot(plot, rows)
