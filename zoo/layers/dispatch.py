"""Runs a tuned method on CPU and the stock primitive elsewhere, under every JAX transformation."""

import functools
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from zoo.layers.fusion import stored
from zoo.layers.precision import widened


class Method(Protocol):
    """A hashable recipe for one operation, with its own gradient."""

    def stock(self, *inputs: Any) -> jax.Array:
        """The definition, in stock primitives."""

    def infer(self, *inputs: Any) -> jax.Array:
        """The same value, when no gradient is wanted."""

    def forward(self, *inputs: Any) -> tuple[jax.Array, Any]:
        """The same value, and what `backward` needs besides the inputs."""

    def backward(self, inputs: Any, saved: Any, grad: jax.Array) -> tuple[jax.Array, ...]:
        """The gradient of each input."""


def tunable(x: jax.Array) -> bool:
    """Methods are chosen by size and compute in float32, so they need known sizes and no more."""
    known = all(isinstance(size, int) and size > 0 for size in x.shape)
    return known and x.dtype in (jnp.float32, jnp.bfloat16, jnp.float16)


@functools.partial(jax.jit, static_argnums=0)
def run(method: Method, *inputs: jax.Array) -> jax.Array:
    """Applies `method`. The choice is made on lowering, so an export takes its target's path."""
    cpu = functools.partial(_tuned, method)
    return jax.lax.platform_dependent(*inputs, cpu=cpu, default=method.stock)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _tuned(method: Method, *inputs: jax.Array) -> jax.Array:
    return method.infer(*map(widened, inputs)).astype(inputs[0].dtype)


@_tuned.defjvp
def _tuned_jvp(method: Method, inputs: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    y, saved = method.forward(*map(widened, inputs))
    y = y.astype(inputs[0].dtype)
    leaves, tree = jax.tree.flatten((inputs, saved, tangents))
    return y, _tangent_p.bind(*leaves, method=method, tree=tree, result=jax.typeof(y))


# `jax.custom_vjp` would forbid forward mode. This primitive is instead the stock operation's
# derivative in every respect but one: transposing it, as `jax.grad` does, calls `backward`.
_tangent_p = Primitive("tuned_tangent")


def _tangent(*leaves: jax.Array, method: Method, tree: Any, result: Any) -> jax.Array:
    inputs, _, tangents = jax.tree.unflatten(tree, leaves)
    return jax.jvp(method.stock, inputs, tangents)[1]


def _lowered_tangent(*leaves: jax.Array, method: Method, tree: Any, result: Any) -> jax.Array:
    """XLA's CPU reductions return garbage if a broadcast tangent is fused into them."""
    inputs, _, tangents = jax.tree.unflatten(tree, leaves)
    return jax.jvp(method.stock, inputs, stored(tangents))[1]


def _transpose(grad: Any, *leaves: Any, method: Method, tree: Any, result: Any) -> list[Any]:
    inputs, saved, tangents = jax.tree.unflatten(tree, leaves)
    grads = method.backward(tuple(map(widened, inputs)), saved, widened(ad.instantiate_zeros(grad)))
    return [None] * (len(leaves) - len(tangents)) + [
        each.astype(x.dtype) if ad.is_undefined_primal(tangent) else None
        for x, tangent, each in zip(inputs, tangents, grads, strict=True)
    ]


def _jvp(leaves: Any, tangents: Any, **params: Any) -> Any:
    tangents = [ad.instantiate_zeros(each) for each in tangents]
    return jax.jvp(functools.partial(_tangent, **params), list(leaves), tangents)


def _batch(_: Any, leaves: Any, axes: Any, **params: Any) -> tuple[jax.Array, int | None]:
    tangent = functools.partial(_tangent, **params)
    if all(axis is None for axis in axes):
        return tangent(*leaves), None
    return jax.vmap(tangent, tuple(axes))(*leaves), 0


_tangent_p.def_impl(_tangent)
_tangent_p.def_abstract_eval(lambda *_, result, **__: result)
mlir.register_lowering(_tangent_p, mlir.lower_fun(_lowered_tangent, multiple_results=False))
ad.primitive_transposes[_tangent_p] = _transpose
ad.primitive_jvps[_tangent_p] = _jvp
batching.fancy_primitive_batchers[_tangent_p] = _batch
