"""One module or package for each command: `turgor train` is in `train`."""
