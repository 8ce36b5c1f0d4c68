"""Scoring any number of inputs, a chunk at a time."""
