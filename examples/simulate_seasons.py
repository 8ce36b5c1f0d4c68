"""Write simulated tables to train, test and use a model on: python examples/simulate_seasons.py FOLDER

No plant was measured. The files show how the commands fit together, and say nothing about accuracy.
"""

import sys
from pathlib import Path

import pandas as pd

from turgor.spectra.simulate import drought_trial


def season(prefix: str, plants: int, days: int, first_day: str, seed: int) -> pd.DataFrame:
    table = drought_trial(plants, days, seed).drop(columns="id")
    dates = pd.to_datetime(table["date"])
    return table.assign(
        plant=table["plant"].str.replace("P", prefix), date=dates - dates.min() + pd.Timestamp(first_day)
    )


def simulate(folder: Path) -> None:
    folder.mkdir(parents=True)
    season("A", 48, 3, "2025-06-02", seed=0).to_csv(folder / "spectra.csv", index=False)
    season("B", 24, 3, "2026-06-01", seed=1).to_csv(folder / "next-season.csv", index=False)
    # At the other site, an instrument reads 3 nm off.
    new_site = season("C", 24, 2, "2026-06-15", seed=2)
    new_site.rename(columns=lambda name: int(name) + 3 if name.isdigit() else name).to_csv(
        folder / "new-site.csv", index=False
    )
    today = season("D", 6, 1, "2026-07-01", seed=4).drop(columns=["tray", "stress", "water_potential_mpa"])
    today.sort_values("plant").to_csv(folder / "today.csv", index=False)


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Name a folder that doesn't exist yet: python examples/simulate_seasons.py seasons")
    simulate(Path(sys.argv[1]))
    print(f"Wrote four tables of simulated spectra to {sys.argv[1]}.")
