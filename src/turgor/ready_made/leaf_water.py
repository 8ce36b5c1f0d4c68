"""The record of `leaf-water`: a leaf's water per area, from its spectrum. The model is in model/leaf_water."""

from typing import TYPE_CHECKING

from turgor.ready_made.record import Attribution, ReadyMade, Score

if TYPE_CHECKING:
    from turgor.model.model import Model

_RECORDS = "the README of github.com/TESTgroup-BNL/gsti or the catalogue of github.com/GBeurier/nirs4all-datasets"
_LEFT_OUT = "mean of six studies, each left out in turn"


def _load() -> "Model":
    from turgor.model import leaf_water

    return leaf_water.load()


RECORD = ReadyMade(
    name="leaf-water",
    kind="spectra",
    predicts="a leaf's water in g/m², with a 90% range",
    made_from=(
        Attribution(
            "139 leaves of 3 crops in a drought", "Burnett et al. 2021, doi:10.1093/jxb/erab255", "CC BY 4.0", _RECORDS
        ),
        Attribution("178 leaves of 8 crops", "Ely et al. 2019, doi:10.1093/jxb/erz061", "ODC-By 1.0", _RECORDS),
        Attribution(
            "585 leaves and 394 needle samples of temperate trees",
            "Serbin et al. 2014, doi:10.1890/13-2110.1",
            "CC BY 4.0",
            _RECORDS,
        ),
        Attribution("336 leaves of 46 Chinese trees", "Yan et al. 2021, doi:10.1111/nph.17579", "CC BY 4.0", _RECORDS),
        Attribution(
            "185 leaves of Panamanian trees",
            "Serbin et al. 2019, doi:10.15486/ngt/1478523; Wu et al. 2019, doi:10.1111/nph.16029",
            "ODC-By 1.0; CC BY 4.0",
            _RECORDS,
        ),
        Attribution(
            "Simulated leaves and canopies, by xleaf",
            "PROSPECT-D (Féret et al. 2017, doi:10.1016/j.rse.2017.03.004) and 4SAIL",
            "MIT",
            "the licence of the xleaf package",
        ),
    ),
    scores=(
        Score("R2, full range or 900-1700 nm", 0.769, _LEFT_OUT),
        Score("R2, 1350-2500 nm", 0.708, _LEFT_OUT),
        Score("R2, 400-1000 nm, adapted with ten leaves", 0.63, _LEFT_OUT),
        Score("Share in the 90% range, full range", 0.95, _LEFT_OUT),
        Score("Share that is ok, full range", 0.99, _LEFT_OUT),
    ),
    limits=(
        "Leaf water differs more between species and leaves than drought changes it, so no one line suits them all. "
        "Compare a plant with watered ones of its kind.",
        "Stomata close before leaf water falls, so it misses early stress.",
        "It is for single flat leaves on a black backing or in a sphere, and measures all the water in the light's "
        "path. Most needles, canopies and leaves on white are marked unfamiliar, but two stacked leaves are not.",
        "An instrument that ends near 1000 nm gives no value in g/m² until ten weighed leaves have adapted the model. "
        "It can still compare a plant with watered ones.",
    ),
    download_mb=0,
    loader=_load,
)
