"""`zoo COMMAND`. A command's file declares its flags and imports JAX only when it runs."""

import gc
import importlib
import logging
import sys
from collections.abc import Sequence
from typing import NoReturn

from absl import flags

from zoo.errors import ZooError, command_line, unknown
from zoo.files import guarded

COMMANDS = {
    "train": "Train a model, or resume its run",
    "evaluate": "Score a checkpoint on held-out data",
    "predict": "Label image files, folders or tables",
    "search": "Find the images of a folder that match a text",
    "benchmark": "Time training or inference steps",
    "export": "Write a checkpoint as safetensors or StableHLO",
    "extract": "Save the activations of named layers",
    "visualize": "Optimise images for units, classes or texts",
    "neuron": "Profile one unit over its whole range, as a page",
    "rsa": "Compare each layer with measured dissimilarities",
    "study": "Rerun a published experiment",
    "list": "Show the models, weights, datasets, configs or studies",
}


def script(*command: str) -> NoReturn:
    """Runs a command as a whole process."""
    # Importing and tracing make many lasting objects, which the collector would scan again and
    # again, and once more at exit.
    gc.set_threshold(100_000)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = main([*command, *sys.argv[1:]])
    gc.freeze()
    sys.exit(status)


def main(arguments: Sequence[str]) -> int:
    logger, handler = logging.getLogger("zoo"), logging.StreamHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        with command_line():
            guarded(_dispatch)(list(arguments))
    except ZooError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # As in `zoo predict ... | head`.
        return 141
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = True
    return 0


def _dispatch(arguments: list[str]) -> None:
    if not arguments or arguments[0] in ("-h", "--help", "help"):
        commands = "\n".join(f"  {name:<10} {summary}" for name, summary in COMMANDS.items())
        print(f"Usage: zoo COMMAND [FLAGS]\n\n{commands}\n\n`zoo COMMAND --help` shows its flags.")
        return
    name = arguments[0]
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    command = importlib.import_module(f"zoo.cli.{name}")
    values = flags.FlagValues()
    command.define_flags(values)
    if {"-h", "--help", "--helpfull", "--helpshort"} & set(arguments):
        print(f"{command.__doc__}\n{_flag_help(values)}")
        return
    try:
        operands = values(arguments)[1:]
    except flags.UnrecognizedFlagError as error:
        raise unknown("flag", f"--{error.flagname}", [f"--{each}" for each in values]) from None
    except flags.Error as error:
        raise ZooError(str(error)) from None
    if operands and not getattr(command, "TAKES_OPERANDS", False):
        raise ZooError(f"`zoo {name}` takes only flags, as in --name=value, not {operands[0]!r}.")
    if check := getattr(command, "check_flags", None):
        check(operands, {name: values[name].value for name in values if values[name].present})
    command.run(operands, **values.flag_values_dict())


def _flag_help(values: flags.FlagValues) -> str:
    def line(name: str) -> str:
        flag = values[name]
        # absl adds a sentence of its own to a repeatable flag's help.
        text = flag.help.split(";\n")[0] + (f" (default {flag.default})" if flag.default else "")
        return f"  --{name:<18}{text}"

    return "\n".join(map(line, values))
