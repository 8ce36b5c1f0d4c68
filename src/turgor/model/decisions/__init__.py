"""From the readings of a plant to `irrigate`, `wait` or `check`, day by day."""
