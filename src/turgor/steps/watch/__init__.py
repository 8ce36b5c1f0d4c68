"""Scoring inputs as they come: from a camera, a video or a filling folder."""
