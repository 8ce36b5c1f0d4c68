"""The vocabulary of headings: which of them state the design, and what each means.

A column whose heading isn't here is carried along, and changes no result unless an option names it.
"""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Literal

from turgor.core.wording import plural
from turgor.design.names import Key, genotype_key, name_key

Role = Literal[
    "plant",
    "day",
    "time",
    "treatment",
    "genotype",
    "species",
    "site",
    "year",
    "batch",
    "block",
    "replicate",
    "plot",
    "tray",
    "row",
    "column",
]

_ROOMS = ("(growth)?chamber", "(growth)?cabinet", "room", "(green|glass)house")
# Each may be followed by a word such as `id`, as in `Tree No.`. The plainest heading of a role comes first.
_NOUNS: dict[Role, tuple[str, ...]] = {
    "plant": ("plant", "tree", "vine", "seedling", "sapling", "bush", "individual"),
    "treatment": ("treatment", "trt"),
    "genotype": ("genotype", "cultivar", "variety", "accession", "gen"),
    "species": ("species",),
    "site": ("site", "orchard", "trial", "experiment"),
    "year": ("year",),
    "batch": ("batch",),
    "block": ("block",),
    "replicate": ("rep", "replicate", "replication"),
    "plot": ("pot", "plot", "subplot"),
    "tray": ("tray", "bench", "plate", "tank", *_ROOMS),
    "row": ("row",),
    "column": ("col", "column"),
}
_SUFFIX = "(id|no|nr|num|number|name|code|tag|label)?"
HEADINGS: dict[Role, tuple[str, ...]] = {
    role: tuple(noun + _SUFFIX for noun in nouns) for role, nouns in _NOUNS.items()
}
HEADINGS["time"] = ("time(ofday)?", "hour|hhmm(ss)?|clock", r"\w*time")
PLANT = (*HEADINGS["plant"], *HEADINGS["plot"])
"""A pot or a plot is the plant where no other column names one."""
ENVIRONMENT = tuple(noun + _SUFFIX for noun in ("env", "environment", "loc", "location"))
"""In a breeder's table these are sites. Elsewhere they may be places on a plant."""
CLOCK = ("time(ofday)?|clock|hour", "datetime|timestamp")
"""Of a column that may hold the time of day."""
PERIOD = ("period|when|timing|time(ofday)?",)
"""Of a column that says predawn or midday."""
FILE = ("file(name)?",)
REGION = "region"
"""The column that reading gives to the parts of a photo or a cube."""
PIXELS = "pixels"
"""The column that reading gives to a cube: how many were averaged."""

_DAY = ("date", "datetime|timestamp", r"\w*date", r"(trial)?day(no|number|ofyear|safter\w+)?|da[spt]|doy")
# These may mean something else, as `rain days` does, so their cells must also be written as days.
_LOOSE_DAY = re.compile(
    r"(.* )?(?<!of )(?<!per )days?|days? (after|since|into|post|from|of) .*|d(a[^my]|p[aist])|week"
    r"|(.* )?(date|datetime|timestamp)( .*)?"
)
_OTHER_DAY = re.compile(
    r"^(?!days?[\W_]*(after|since|post|from)).*(sow|planting|planted|germin|start|harvest|match|symptom|"
    r"emerg|booting|heading|flower|bloom|anthesis|silk|tassel|matur|ripen|senesc)",
    re.IGNORECASE,
)
DAY_OF_YEAR = (r"doy|dayofyear|julian(day|date)?",)
ELAPSED_TIME = (r"\w*(hours?|hrs?|minutes?|mins?|weeks?|time)\w*|h",)

# Words anywhere in a heading, for the audit's search for confounders. The first kind that matches decides.
_CIRCUMSTANCES = {
    "stress": "treatment trt treat irrigation irrigated water watering watered regime stress drought wilt label class "
    "reason potential mpa psi lwp swp rwc swc vwc soil moisture gs gsw conductance transpiration",
    "condition": "age stage bbch time hour vpd vpdair vpdleaf rh rhcham humidity dryness tair air temperature temp "
    "light par",
    "day": "date datetime timestamp day doy dap das dat dai week",
    "place": "tray bench table shelf rack block plate plot bed row position chamber cabinet room greenhouse glasshouse "
    "house site location field area orchard batch run session trial experiment year season operator observer user "
    "person technician photographer instrument device sensor spectrometer camera phone serial",
}
# For sentences. Of several in one heading, as in `plant_species`, the first here decides.
_GROUP_NOUNS = (
    "species genotype cultivar variety accession tray plate bench plot block site area field row batch date day "
    "experiment orchard chamber pot tree vine seedling sapling bush individual plant"
)
# Words in a measure's name. Any word that isn't here, as in `yield_loss`, leaves the good end untold.
_BETTER = {"high": "yield gy biomass vigour vigor survival rwc", "low": "wilt wilting wilted senescence rolling"}
_NEUTRAL = "grain seed dry fresh shoot total leaf canopy plant plot mean score p pct percent t ha kg g m bu ac acre"
_NO_TRUE_ZERO = (
    "temp temperature tleaf ct hue potential psi mpa lwp swp nm "
    "score rating scale wilt wilting rolling senescence lodging vigour vigor stay staygreen"
)
# With any other word, as in `delta_psi` or `turgor_potential`, it may rightly have either sign.
_WATER_POTENTIAL = "potential psi lwp swp wp pdlwp mdlwp"
_BESIDE_WATER_POTENTIAL = "water w leaf stem xylem predawn midday daytime pd md mpa kpa bar bars"
_LONGEST_HEADING = 60
_LABEL_WORKINGS = re.compile(r"reason|flags|leaves|readings|period_used|((n_)?(control|treated)|p)_(A|E|gs)")


@lru_cache(maxsize=4096)
def role_of(heading: str) -> Role | None:
    if day_rank(heading) is not None:
        return "day"
    for role, patterns in HEADINGS.items():
        if column_like([heading], patterns):
            return role
    return None


def holds_names(heading: str) -> bool:
    """Whether its cells name things, as those of plants and blocks do, and aren't amounts."""
    if role_of(heading) in _NOUNS:
        return True
    return bool(columns_like([heading], (*FILE, REGION, "id|name|sample|leaf")))


def is_room(heading: str) -> bool:
    """Whether it names a chamber or the like, which holds blocks, while blocks hold trays."""
    return column_like([heading], [noun + _SUFFIX for noun in _ROOMS]) is not None


def names_leaf_water(heading: str) -> bool | None:
    """True for such as `water_g_m2` or `EWT`, False for what is often as large, and None where it doesn't tell."""
    if re.search("%|pct|percent|relative|rwc|lma|dry|soil|potential", heading, re.IGNORECASE):
        return False
    return True if re.search("water|h2[o0]|ewt", heading, re.IGNORECASE) else None


def names_water_potential(heading: str) -> bool:
    words = set(heading_words(re.sub("[Ψψ]", " psi ", heading))) - set(_BESIDE_WATER_POTENTIAL.split())
    return bool(words) and words <= set(_WATER_POTENTIAL.split())


def is_other_day(heading: str) -> bool:
    """Whether it names a day such as that of sowing, flowering or harvest."""
    return _OTHER_DAY.search(heading) is not None


def day_rank(heading: str) -> int | None:
    """0 for the heading that most plainly means the day of measurement, and None for one that doesn't."""
    if is_other_day(heading):
        return None
    for rank, pattern in enumerate(_DAY):
        if column_like([heading], [pattern]):
            return rank
    return None


def may_mean_day(heading: str) -> bool:
    """For headings such as `sampling day`, `DAI`, `week` or `time`, which do if their cells are days."""
    if is_other_day(heading):
        return False
    return bool(_LOOSE_DAY.fullmatch(" ".join(heading_words(heading)))) or role_of(heading) == "time"


def key_for(role: Role | None) -> Key:
    """Letter case counts in the names of genotypes alone."""
    return genotype_key if role == "genotype" else name_key


def circumstance_of(heading: str) -> str:
    """`stress`, `condition`, `day`, `place` or `unknown`."""
    words = set(heading_words(re.sub("(?i)h2[o0]", " water ", heading)))
    words |= {word.removesuffix("s") for word in words}
    for kind, known in _CIRCUMSTANCES.items():
        if words & set(known.split()):
            return kind
    return "unknown"


def group_noun(heading: str | None) -> str:
    """What one level of a column is called in a sentence: `species` for Species_Code."""
    if heading is None:
        return "sample"
    words = set(heading_words(heading))
    for noun in _GROUP_NOUNS.split():
        if words & {noun, plural(noun), f"{noun}id"}:
            return noun
    return "group"


def ranked_noun(rank: str | None, treatment: str | None) -> str:
    """What one level of the ranked column is called. One whose heading doesn't tell is taken for a genotype."""
    if rank == treatment:
        return "treatment"
    noun = group_noun(rank)
    return "genotype" if noun == "group" else noun


def better_end(measure: str) -> str | None:
    """`high` or `low`, where a measure's name plainly tells which end of a ranking is the good one."""
    words = set(heading_words(measure)) - set(_NEUTRAL.split())
    return next((end for end, known in _BETTER.items() if words and words <= set(known.split())), None)


def has_true_zero(measure: str) -> bool:
    """False for such as a temperature or a score, of which a share means nothing even where it is positive."""
    return not set(heading_words(measure)) & set(_NO_TRUE_ZERO.split())


def is_label_sheet(headings: Iterable[str]) -> bool:
    """Whether `turgor label` wrote it."""
    return {"reason", "flags"} <= set(headings)


def label_workings(headings: Collection[str]) -> list[str]:
    """Those columns of a label sheet that only say how its labels came about."""
    if not is_label_sheet(headings):
        return []
    return [heading for heading in headings if _LABEL_WORKINGS.fullmatch(heading)]


def columns_like(columns: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The columns that fit `patterns`, in their order, whatever the headings' case, spaces and punctuation."""
    bare = {name: re.sub(r"[\W_]", "", name).casefold() for name in columns if len(name) < _LONGEST_HEADING}
    found = [name for pattern in patterns for name in bare if re.fullmatch(pattern, bare[name])]
    return list(dict.fromkeys(found))


def column_like(columns: Iterable[str], patterns: Iterable[str]) -> str | None:
    """The first of `columns_like`."""
    return next(iter(columns_like(columns, patterns)), None)


def column_called(columns: Iterable[str], name: str) -> str | None:
    """As core.samples.find_column, for a column that may be absent."""
    matches = [column for column in columns if column.casefold() == name.strip().casefold()]
    if name in matches:
        return name
    return matches[0] if matches else None


def heading_words(heading: str) -> list[str]:
    """`sampling_day`, `Sampling day` and `samplingDay` have the same two."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", " ", heading)
    return re.findall(r"[^\W\d_]+", spaced.casefold())
