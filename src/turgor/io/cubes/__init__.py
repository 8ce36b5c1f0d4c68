"""Hyperspectral cameras: from a cube and its references to the mean spectrum of each plant in it."""
