"""What the page's first screen costs as a history grows, beside the full list of plants with their courses.

    python benchmarks/first_screen.py [--readings 5000 50000] [--plants 500]

The spectra are simulated, at every 50 nm. Each plant is read once a day, up to today, and sent through the API.
The first screen is all that the page asks for when it opens on today's list. Times are medians of the CPU time of
server and client together, which a busy machine distorts least.
"""

import argparse
import statistics
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import httpx
import pandas as pd

import turgor
from turgor.spectra.simulate import drought_trial
from turgor.web.formats import MAX_SPECTRA


def cost(http, paths, repeats):
    times = []
    for _ in range(repeats):
        begun = time.process_time()
        size = sum(len(http.get(path).raise_for_status().content) for path in paths)
        times.append(time.process_time() - begun)
    return f"{1000 * statistics.median(times):,.0f} CPU ms and {size / 1000:,.0f} kB"


def measure(model, spectra, readings, plants, folder):
    days = [str(date.today() - timedelta(day)) for day in range(readings // plants)]
    rows = pd.MultiIndex.from_product([range(plants), days], names=["plant", "date"]).to_frame(index=False)
    table = rows.join(spectra.sample(len(rows), replace=True, random_state=0, ignore_index=True))
    with (
        turgor.serve(model, port=0, history=folder / f"{readings}.sqlite") as server,
        httpx.Client(base_url=f"{server.links[0]}api/", timeout=600, trust_env=False) as http,
    ):
        for start in range(0, len(table), MAX_SPECTRA):
            part = table[start : start + MAX_SPECTRA].to_csv(index=False)
            http.post("readings", files={"files": ("simulated.csv", part)}).raise_for_status()
        print(
            f"{len(table):,} readings of {plants:,} plants: first screen {cost(http, ['models', 'today'], 31)}; "
            f"one plant {cost(http, ['plants?plant=1', 'readings?plant=1&limit=51'], 5)}; "
            f"/api/plants {cost(http, ['plants'], 1)}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--readings", type=int, nargs="+", default=[5000, 50_000])
    parser.add_argument("--plants", type=int, default=500)
    arguments = parser.parse_args()
    trial = drought_trial()
    bands = [name for name in trial if name.isdigit() and int(name) % 50 == 0]
    model = turgor.train(trial[["plant", "stress", *bands]], method="plsda", validate=False)
    with tempfile.TemporaryDirectory() as scratch:
        for readings in arguments.readings:
            measure(model, drought_trial(seed=1)[bands], readings, arguments.plants, Path(scratch))
