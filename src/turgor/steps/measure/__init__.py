"""Everything that needs no labels: the ready-made models, the standard indices, green cover and colour."""
