"""State, optimizers, objectives, the jitted step and the loop."""
