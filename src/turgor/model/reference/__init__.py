"""Judging plants against watered ones, which is how the ready-made models work with no labels."""
