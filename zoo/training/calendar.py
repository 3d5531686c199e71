"""The steps at which a run logs, evaluates and saves. They follow from the recipe alone."""

import bisect
import math

import numpy as np

from zoo.config import Recipe

ROWS_A_RUN = 200
MOST_STEPS_A_ROW = 100


class Calendar:
    def __init__(self, recipe: Recipe, steps: int, steps_an_epoch: float) -> None:
        self._config, self._steps = recipe.checkpoints, steps
        self._log_every = min(math.ceil(steps / ROWS_A_RUN), MOST_STEPS_A_ROW)
        evaluations = min(
            recipe.evaluations, steps, math.ceil(round(steps / steps_an_epoch, 1)) or 1
        )
        self.evaluations = {round(steps * (i + 1) / evaluations) for i in range(evaluations)}
        spaced = np.geomspace(1, steps, self._config.log_spaced).round().astype(int).tolist()
        self._kept = {steps, *spaced, *([0] if self._config.initial else [])}
        self._pauses = sorted(self.evaluations | self._kept)

    def next_pause(self, step: int) -> int:
        """The next step at which the weights are needed, to score or to save them."""
        every = self._config.every or self._steps
        return min(
            self._pauses[bisect.bisect_right(self._pauses, step)], (step // every + 1) * every
        )

    def next_row(self, step: int) -> int:
        regular = (step // self._log_every + 1) * self._log_every
        return min(regular, *(each for each in self.evaluations if each > step))

    def logs(self, step: int) -> bool:
        return step % self._log_every == 0 or step in self.evaluations

    def saves(self, step: int) -> bool:
        return step in self._kept or self._regular(step)

    def kept(self, saved: list[int], best: int | None) -> set[int]:
        """Of the saved steps, those to keep. The last two stay in case the newest is damaged."""
        regular = [step for step in saved if self._regular(step)][-(self._config.keep or 0) :]
        return {*self._kept, *regular, *saved[-2:], *([] if best is None else [best])}

    def _regular(self, step: int) -> bool:
        return self._config.every is not None and step > 0 and step % self._config.every == 0
