"""Scoring inputs as they come: a camera, a filling folder, or a whole season in chunks."""
