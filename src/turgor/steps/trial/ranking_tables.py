"""The columns of a ranking's tables."""

_KEY = ["within", "treatment", "measure"]
_ORDER = [*_KEY, "name", "rank", "value", "low", "high", "plants"]
COLUMNS = {
    "ranking": [*_ORDER, "blue"],
    "losses": [*_ORDER, "difference", "stressed_mean", "control_mean", "sti", "direction"],
    "repeatability": [*_KEY, "repeatability", "reliability", "p_value", "better", "formula", "unit"],
    "variances": [*_KEY, "term", "variance"],
    "interactions": [*_KEY, "p_value"],
}
