"""Write the field book of a simulated variety trial: python examples/simulate_field.py FOLDER

No plot was harvested. The file shows how the commands work, and says nothing about real crops.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

GENOTYPES, REPLICATES, PLOTS_PER_BLOCK = 20, 3, 5


def field_book() -> pd.DataFrame:
    """Each treatment has three replicates of four incomplete blocks. Genotypes differ in yield and in its loss."""
    rng = np.random.default_rng(0)
    watered_t_ha = rng.normal(6, 0.6, GENOTYPES)
    share_lost = rng.normal(0.35, 0.09, GENOTYPES)
    plots = []
    for treatment, means in (("watered", watered_t_ha), ("drought", watered_t_ha * (1 - share_lost))):
        for rep in range(1, REPLICATES + 1):
            blocks = rng.permutation(GENOTYPES).reshape(-1, PLOTS_PER_BLOCK)
            for block, genotypes in enumerate(blocks, 1):
                soil = rng.normal(0, 0.25)
                for genotype in genotypes:
                    harvest = means[genotype] + soil + rng.normal(0, 0.25)
                    plots.append((len(plots) + 101, treatment, rep, block, f"G{genotype + 1:02d}", round(harvest, 2)))
    return pd.DataFrame(plots, columns=["plot", "treatment", "rep", "block", "genotype", "yield"])


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Name a folder that doesn't exist yet: python examples/simulate_field.py field")
    Path(sys.argv[1]).mkdir(parents=True)
    field_book().to_csv(Path(sys.argv[1], "field-book.csv"), index=False)
    print(f"Wrote a simulated field book of {GENOTYPES} genotypes to {sys.argv[1]}.")
