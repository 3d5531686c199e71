"""The one exception for a user's mistake, and the wording of errors and log messages.

Messages are written with flags. A Python caller reads them with keywords instead.
"""

import contextlib
import difflib
import json
import logging
import re
from collections.abc import Iterable, Iterator

# A command in backticks is left as it is.
_FLAG = re.compile(r"""`[^`]*`|(?<![^\s(])--([a-z_]+)(?:=("[^"]*"|'[^']*'|\S*[^\s.,;:)]))?""")
_SWITCHES = {"skip_unreadable", "distributed", "filters", "minimize"}
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

_on_command_line = False


class ZooError(ValueError):
    """A mistake that the user can put right. The message names the cause and the remedy."""

    def __init__(self, message: str = "") -> None:
        super().__init__(for_caller(message))


@contextlib.contextmanager
def command_line() -> Iterator[None]:
    """Within this, messages keep their flags."""
    global _on_command_line
    before, _on_command_line = _on_command_line, True
    try:
        yield
    finally:
        _on_command_line = before


def for_caller(message: str) -> str:
    """The message in the caller's terms. Control characters in names are shown, not obeyed."""
    if not _on_command_line:
        message = _FLAG.sub(_as_keyword, message)
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], message)


def _as_keyword(match: re.Match[str]) -> str:
    name, value = match.groups()
    if name is None:
        return match[0]
    if value is None:
        return f"{name}=True" if name in _SWITCHES else f"`{name}`"
    if name == "set":
        key, _, value = value.partition("=")
        return f'set={{"{key}": {_as_literal(value)}}}'
    is_list = name in ("classes", "layers")
    return f"{name}={json.dumps(value.split(',')) if is_list else _as_literal(value)}"


def _as_literal(value: str) -> str:
    if value in ("true", "false"):
        return value.title()
    return value if re.fullmatch(r"[\d.]+|[\"'\[].*", value) else f'"{value}"'


def get_logger(name: str) -> logging.Logger:
    """A module's logger, whose messages are worded as errors are."""

    def reword(record: logging.LogRecord) -> bool:
        record.msg, record.args = for_caller(record.getMessage()), None
        return True

    logger = logging.getLogger(name)
    logger.addFilter(reword)
    return logger


def listed(names: Iterable[object], limit: int = 12) -> str:
    """Joins names for a message, cutting a long list, and any very long name, short."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(x if len(x) <= 400 else f"{x[:40]}..." for x in texts[:limit]) + rest


def nearest(name: str, choices: Iterable[str]) -> str | None:
    """The choice of which `name` is plausibly a misspelling."""
    options = list(choices)
    # A dotted key is also found by its last part: `learning_rate` is `optimizer.learning_rate`.
    spellings = {option.rpartition(".")[2].lower(): option for option in reversed(options)}
    spellings |= {option.lower(): option for option in options}
    close = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.65)
    # The part that two keys of one section share says nothing about the rest.
    if close and difflib.get_close_matches(_last(name), [_last(close[0])], cutoff=0.5):
        return spellings[close[0]]
    return next((each for each in options if each.startswith((f"{name}.", f"{name}_"))), None)


def _last(name: str) -> str:
    return name.lower().rpartition(".")[2]


def unknown(kind: str, name: str, choices: Iterable[str]) -> ZooError:
    """The error for a name that is not among `choices`: the nearest one, and a short list."""
    options = list(choices)
    guess = nearest(name, options)
    hint = f" Did you mean {guess!r}?" if guess else ""
    if not guess or len(options) <= 12:
        hint += f" Choose from: {listed(options, 24) or 'none'}."
    return ZooError(f"Unknown {kind} {name!r}.{hint}")
