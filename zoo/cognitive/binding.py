"""Triangle nodes, which bind an object, a feature and a value; and local and distributed codes."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from zoo.cognitive.units import corners, net_input
from zoo.errors import ZooError, unknown
from zoo.layers import threshold

ROLES = ("object", "feature", "value")
ONE_PASS = 2  # Steps: from the units to the triangles, and back.


class Activity(NamedTuple):
    units: jax.Array  # [steps + 1, units]
    triangles: jax.Array  # [steps + 1, triangles]


@functools.partial(jax.jit, static_argnames="steps")
def spread(links: ArrayLike, cue: ArrayLike, steps: int = ONE_PASS) -> Activity:
    """Updates everything at once, `steps` times. `links` are each triangle's three units.

    A triangle fires when two of its units do. A unit fires when it is cued, or when a triangle of
    its own fires.
    """
    links, cue = jnp.asarray(links), jnp.asarray(cue) * 1.0

    def step(now: Activity, _: None) -> tuple[Activity, Activity]:
        units = threshold(cue.at[links].add(now.triangles[:, None]), 1)
        return Activity(units, threshold(now.units[links].sum(axis=1), 2)), now

    start = Activity(cue, jnp.zeros(len(links), cue.dtype))
    return jax.lax.scan(step, start, length=steps + 1)[1]


@dataclasses.dataclass(frozen=True, eq=False)
class Memory:
    """A triangle for each fact, and a unit for each name in each role."""

    units: dict[tuple[str, str], int]  # The place of each (role, name).
    links: np.ndarray

    @classmethod
    def of(cls, facts: Iterable[Sequence[str]]) -> "Memory":
        rows = list(dict.fromkeys(map(tuple, facts)))
        if not rows or any(len(row) != len(ROLES) for row in rows):
            raise ZooError("Give one or more facts, each an object, a feature and a value.")
        names = dict.fromkeys((role, row[i]) for i, role in enumerate(ROLES) for row in rows)
        units = {unit: place for place, unit in enumerate(names)}
        links = [[units[unit] for unit in zip(ROLES, row, strict=True)] for row in rows]
        return cls(units, np.array(links, np.int32))

    def cue(self, *query: str | None) -> np.ndarray:
        """The external input for an object, a feature and a value, any of which may be None."""
        cue = np.zeros(len(self.units), np.float32)
        for role, name in zip(ROLES, query, strict=True):
            if name is None:
                continue
            if (role, name) not in self.units:
                raise unknown(role, name, (known for kind, known in self.units if kind == role))
            cue[self.units[role, name]] = 1
        return cue

    def ask(self, *query: str | None, passes: int = 1) -> list[str]:
        """The names that the query turns on, as in `ask("ham", "colour", None)`."""
        cue = self.cue(*query)
        last = np.asarray(spread(self.links, cue, ONE_PASS * passes).units)[-1]
        return [name for (_, name), on in zip(self.units, last > cue, strict=True) if on]


@jax.jit
def groups(codes: ArrayLike) -> jax.Array:
    """The OR of each group of [items, units]. Row i has the members `corners(items)[i + 1]`."""
    codes = jnp.asarray(codes)
    return threshold(net_input(corners(len(codes))[1:], codes), 1)


@jax.jit
def lesion(codes: ArrayLike, unit: ArrayLike) -> jax.Array:
    """The codes once that unit has died."""
    codes = jnp.asarray(codes)
    return codes * (jnp.arange(codes.shape[-1]) != unit)


@jax.jit
def overlaps(codes: ArrayLike) -> jax.Array:
    """How many active units each pair of items shares."""
    return net_input(codes, jnp.asarray(codes).T)


@jax.jit
def recognisable(codes: ArrayLike) -> jax.Array:
    """Which items have a code that is neither silent nor another item's."""
    codes = jnp.asarray(codes)
    return codes.any(axis=1) & ((codes[:, None] == codes).all(axis=2).sum(axis=1) == 1)


def capacity(units: int, active: int | None = None) -> int:
    """The patterns with that many units on (1 in a local code), or with any number."""
    return 2**units if active is None else math.comb(units, active)


def units_needed(places: int, features: int, values: int) -> tuple[int, int]:
    """With a unit for each combination of values at each place, and with a map for each feature."""
    return places * values**features, places * values * features
