"""The gas exchange that a leaf can have."""

# No leaf comes near these. Slightly negative readings of shut stomata are noise, and dropping them would bias the mean.
POSSIBLE = {"A": (-30, 120), "E": (-2, 60), "gs": (-0.1, 5)}
"""The lowest and highest A (µmol/m²/s), E (mmol/m²/s) and gs (mol/m²/s)."""
