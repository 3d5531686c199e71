"""Settling and spreading-activation models of cognition, as pure JAX functions."""
