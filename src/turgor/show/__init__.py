"""Results as one HTML file that works offline, and as a notebook shows them. No metric is computed here."""
