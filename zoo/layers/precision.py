"""bfloat16 on CPU, where XLA emulates every step in it but, on some processors, the products."""

import functools
from pathlib import Path

import jax
import jax.numpy as jnp


@functools.cache
def has_native_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 itself. Emulation is slower than float32."""
    features = Path("/proc/cpuinfo")
    return features.exists() and "bf16" in features.read_text()


def matmul_precision() -> str:
    """How float32 operands are multiplied here: in float32, tensorfloat32 or bfloat16."""
    device = jax.local_devices()[0]
    usual = "bfloat16" if device.platform == "tpu" else "float32"
    if "NVIDIA" in device.device_kind and float(getattr(device, "compute_capability", 0)) >= 8:
        usual = "tensorfloat32"  # From Ampere on.
    chosen = jax.config.values["jax_default_matmul_precision"]
    return {None: usual, "default": usual, "highest": "float32"}.get(chosen, chosen)


def widened(x: jax.Array) -> jax.Array:
    """`x` in the precision in which this CPU multiplies it fastest."""
    return x if x.dtype == jnp.bfloat16 and has_native_bfloat16() else x.astype(jnp.float32)


def add_bias(x: jax.Array, bias: jax.Array) -> jax.Array:
    """`x + bias`. The bias's gradient is a sum, which a CPU does slowly in bfloat16."""
    return _add_widened_on_cpu(x, bias) if x.dtype == jnp.bfloat16 else x + bias


@jax.jit
def _add_widened_on_cpu(x: jax.Array, bias: jax.Array) -> jax.Array:
    def cpu(x: jax.Array, bias: jax.Array) -> jax.Array:
        return (x.astype(jnp.float32) + bias.astype(jnp.float32)).astype(x.dtype)

    return jax.lax.platform_dependent(x, bias, cpu=cpu, default=jnp.add)
