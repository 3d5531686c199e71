"""Figures and self-contained pages, made from plain results."""
