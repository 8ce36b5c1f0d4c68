"""Write the files of a simulated drought trial, as its instruments would: python examples/simulate_trial.py FOLDER

No plant was measured. The files show how the commands fit together, and say nothing about accuracy.
"""

import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from leaf_optics import WAVELENGTHS_NM, reflectance

PLANTS = [f"P{number:02d}" for number in range(1, 17)]
DRY = np.arange(len(PLANTS)) % 2 == 1
# Watering stops on the second day. The plants feel it from the fourth.
DEFICIT_BY_DAY = (0.0, 0.0, 0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
FIRST_DAY = datetime(2025, 6, 2, 10)
LEAVES = 3


def sed_text(time: datetime, spectrum: np.ndarray) -> str:
    """One scan, as a Spectral Evolution spectrometer saves it."""
    rows = "".join(f"{nm:.1f}\t{100 * value:.4f}\n" for nm, value in zip(WAVELENGTHS_NM, spectrum, strict=True))
    return (
        f"Comment: simulated\nInstrument: simulated\nDate: {time:%m/%d/%Y},{time:%m/%d/%Y}\n"
        f"Time: {time:%H:%M:%S},{time:%H:%M:%S}\nChannels: {len(spectrum)}\nData:\nWvl\tReflect. %\n{rows}"
    )


def log_text(observations: list[tuple[datetime, str, float, float, float]]) -> str:
    """An LI-6800's text log, in which the user has typed each plant's name."""
    rows = "".join(
        f"{obs}\t{time:%Y%m%d %H:%M:%S}\t{plant}\t{e_mmol / 1000:.6f}\t{a:.3f}\t{gs:.4f}\n"
        for obs, (time, plant, a, e_mmol, gs) in enumerate(observations, 1)
    )
    return (
        "[Header]\nConsole s/n\tsimulated\n[Data]\nSysObs\tSysObs\tUserDefCon\tGasEx\tGasEx\tGasEx\n"
        f"obs\tdate\tplant\tE\tA\tgsw\n\t\t\tmol m⁻² s⁻¹\tµmol m⁻² s⁻¹\tmol m⁻² s⁻¹\n{rows}"
    )


def simulate(folder: Path) -> None:
    rng = np.random.default_rng(0)
    (folder / "scans").mkdir(parents=True)
    water, chlorophyll, thickness, vigour = rng.lognormal(0, [[0.05], [0.12], [0.07], [0.1]], (4, len(PLANTS)))
    observations, chamber = [], ["plant,date,psi (MPa)"]
    for day, severity in enumerate(DEFICIT_BY_DAY):
        for turn, plant in enumerate(rng.permutation(len(PLANTS))):
            deficit = severity * DRY[plant] * rng.lognormal(0, 0.15)
            water_potential_mpa = -(0.4 + 1.4 * deficit) * vigour[plant]
            chamber.append(f"{PLANTS[plant]},{FIRST_DAY + timedelta(days=day):%Y-%m-%d},{water_potential_mpa:.2f}")
            # Stomata close first, and the leaves lose their water later.
            water_g_m2 = 140 * water[plant] * (1 - 0.25 * deficit**2)
            traits = np.array([chlorophyll[plant] * (1 - 0.1 * deficit**2), water_g_m2, 1.5 * thickness[plant]])
            for leaf in range(LEAVES):
                spectrum = reflectance(*traits * rng.lognormal(0, 0.03, 3)) + rng.normal(0, 0.0005, len(WAVELENGTHS_NM))
                time = FIRST_DAY + timedelta(days=day, minutes=6 * turn + 2 * leaf)
                if (day, turn, leaf) == (1, 0, 0):
                    spectrum = spectrum * 3  # A stale white reference, for turgor to catch.
                name = f"{PLANTS[plant]}_{len(observations):04d}.sed"
                (folder / "scans" / name).write_text(sed_text(time, spectrum))
                gs = 0.4 * vigour[plant] * np.exp(-1.6 * deficit) * rng.lognormal(0, 0.1)
                observations.append((time, PLANTS[plant], 32 * gs / (gs + 0.2), 18 * gs / (gs + 0.9), gs))
    (folder / "li6800-log").write_text(log_text(observations), encoding="utf-8")
    (folder / "chamber.csv").write_text("\n".join(chamber) + "\n")
    design = (f"{plant},{'drought' if dry else 'watered'}\n" for plant, dry in zip(PLANTS, DRY, strict=True))
    (folder / "design.csv").write_text("plant,treatment\n" + "".join(design))


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Name a folder that doesn't exist yet: python examples/simulate_trial.py trial")
    simulate(Path(sys.argv[1]))
    print(f"Wrote a simulated trial of {len(PLANTS)} plants on {len(DEFICIT_BY_DAY)} days to {sys.argv[1]}.")
