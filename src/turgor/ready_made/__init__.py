"""Models that need no training: they are loaded by name, wherever a model's file is taken."""
