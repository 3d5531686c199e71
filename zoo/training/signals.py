"""Turns SIGTERM and Ctrl-C into a request that the loop meets at a safe moment."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from types import FrameType
from typing import NoReturn


class Interrupted(BaseException):
    pass


class StopRequests:
    def __init__(self) -> None:
        self.number = 0  # The signal that came, if one has.
        self._urgent = False

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        in_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
        previous = {number: signal.signal(number, self._note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[None]:
        """For long work that changes no state: a request abandons it at once."""
        try:
            self._urgent = True
            if self.number:
                raise Interrupted
            yield
        finally:
            self._urgent = False

    def honour(self) -> NoReturn:
        if self.number == signal.SIGINT:
            raise KeyboardInterrupt
        raise SystemExit(128 + self.number)

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.number = number
        if self._urgent:
            self._urgent = False
            raise Interrupted
