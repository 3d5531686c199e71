"""Saving, restoring, importing and exporting weights."""
