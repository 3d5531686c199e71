"""Instruments for any network: activations, optimised stimuli, unit profiles and RSA."""
