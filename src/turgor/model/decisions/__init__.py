"""From the scored inputs of a plant to `irrigate`, `wait` or `check`, day by day."""
