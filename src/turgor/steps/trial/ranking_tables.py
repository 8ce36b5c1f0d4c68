"""The columns of a ranking's tables."""

_KEY = ["within", "treatment", "measure"]
_ORDER = [*_KEY, "name", "rank", "value", "low", "high", "differs", "plants", "units"]
COLUMNS = {
    "ranking": [*_ORDER, "blue"],
    "losses": [*_ORDER, "scale", "difference", "direction", "stressed_mean", "control_mean", "sti"],
    "repeatability": [
        *_KEY,
        *("repeatability", "reliability", "p_value", "significant", "better", "formula", "unit", "day_correlation"),
    ],
    "variances": [*_KEY, "term", "variance"],
    "interactions": [*_KEY, "p_value", "loss_p_value", "significant"],
}
