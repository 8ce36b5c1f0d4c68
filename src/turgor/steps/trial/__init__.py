"""The questions of a drought trial: when each treatment parts from its control, and who ranks where."""
