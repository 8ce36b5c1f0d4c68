"""Genotypes, plots or treatments in order, with the effects of day, block and treatment removed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtrit

from turgor.core.finding import Finding
from turgor.core.progress import track
from turgor.core.wording import plural
from turgor.design.columns import PLANT, column_like, group_noun
from turgor.steps.trial.layout import units
from turgor.steps.trial.mixed import UNSHRUNK, MixedModel, indicators
from turgor.steps.trial.plan import Plan
from turgor.steps.trial.result import Tables


@dataclass(frozen=True, eq=False)
class Ranking:
    table: pd.DataFrame
    """`name`, `rank`, `value`, `low`, `high` and `plants`, from the lowest value up."""
    repeatability: float
    """The share of one measurement's variance that is due to the level."""
    reliability: float
    """The same for a level's mean: how well another trial like this would agree with it."""


def add_rankings(tables: Tables, plan: Plan) -> None:
    for within, part in plan.parts():
        cells = part[(part["level"] != "") & (part["day"] >= part["start"])]
        if plan.rank == plan.treatment:
            cells = cells.assign(level=cells["arm"], arm="")[cells["arm"] != ""]
        if cells["level"].nunique() < 2:
            continue
        groups = (cells["level"] + "\n" + cells["arm"]).groupby(cells["plant"]).first()
        replicates = units(plan.traits.loc[groups.index].drop(columns=plan.rank, errors="ignore"), groups, plan.trays)
        cells = cells.assign(unit=cells["plant"].map(replicates.of_plant))
        if plan.block in replicates.columns[-1:]:
            cells = cells.assign(block="")
        contrasts = [each for each in plan.contrasts if each.within == within]
        if plan.rank == plan.treatment and any(each.confounding for each in contrasts):
            continue
        if flaw := _flaw(cells, plan, replicates.noun, f" in {within}" if within else ""):
            tables.findings.append(flaw)
            if flaw.severity == "serious":
                continue
        for name in track(plan.measures, "Ranking"):
            measured = cells.assign(value=plan.measures[name][cells.index]).dropna(subset="value")
            unit_days = measured.groupby(["unit", "day", "level", "arm", "block"], as_index=False)["value"].mean()
            about = {"within": within, "measure": name}
            if found := ranking(unit_days):
                tables.rows["ranking"].append(found.table.assign(**about))
                shares = {"repeatability": found.repeatability, "reliability": found.reliability}
                tables.rows["repeatability"].append(pd.DataFrame([about | shares]))
            for each in contrasts:
                if not each.confounding and (table := losses(unit_days, each.treatment, each.control)) is not None:
                    tables.rows["losses"].append(table.assign(**about, treatment=each.treatment))


def _flaw(cells: pd.DataFrame, plan: Plan, unit: str, where: str) -> Finding | None:
    """What else the levels' differences could be due to."""
    noun = "treatment" if plan.rank == plan.treatment else group_noun(plan.rank)
    alone = cells.groupby("level")["unit"].nunique().max() == 1
    for key, what in {"day": "day", "arm": "treatment", "block": "block"}.items():
        if cells.groupby(key)["level"].nunique().max() < 2:
            message = (
                f"Each {noun}{where} has its own {what}, so this trial can't tell the two apart. It has no ranking."
            )
            return Finding("confounding", "serious", message, f"Let each {what} have several {plural(noun)}.")
    if alone and noun == "treatment":
        message = f"Each treatment{where} is one {unit}, so this trial can't tell the two apart. It has no ranking."
        return Finding("confounding", "serious", message, f"Give each treatment at least three {plural(unit)}.")
    if alone and noun not in ("plot", "tray") and not column_like([str(plan.rank)], PLANT):
        message = f"Each {noun}{where} is a single {unit}, so the ranking is of those {plural(unit)}."
        remedy = f"Its intervals leave out how one {unit} differs from the next. Replicate each {noun}."
        return Finding("unreplicated", "warning", message, remedy)
    return None


def ranking(cells: pd.DataFrame) -> Ranking | None:
    """`cells` has a row per unit and day: `value`, `unit`, `day`, `level`, `arm` and `block`."""
    levels, names = pd.factorize(cells["level"])
    if len(names) < 2 or cells["value"].nunique() < 2:
        return None
    fixed = sparse.hstack([indicators(_codes(cells, "arm", "day")), indicators(_codes(cells, "block"))], format="csr")
    model = MixedModel(cells["value"].to_numpy(), fixed, _codes(cells, "unit"), levels)
    values, errors = model.means(fixed.mean(axis=0))
    table = _ordered(names, values, errors, model.freedom, plants=cells.groupby(levels)["unit"].nunique().to_numpy())
    if model.freedom < 1:
        return Ranking(table, np.nan, np.nan)
    between, within = model.ratios
    reliability = 1 - model.solve(between).own_variance.mean() / between
    return Ranking(table, between / (between + within + 1), float(reliability))


def losses(cells: pd.DataFrame, treatment: str, control: str) -> pd.DataFrame | None:
    """How far each level's treated units lie from its own controls, in the direction that the treatment takes most.

    Nothing is shrunk here: a level's loss is the difference of its two adjusted means.
    """
    cells = cells[cells["arm"].isin([treatment, control])]
    for key in ("day", "level"):
        cells = cells[cells.groupby(key)["arm"].transform("nunique") == 2]
    levels, names = pd.factorize(cells["level"])
    if len(names) < 2 or cells["value"].nunique() < 2:
        return None
    treated, days, blocks = (cells["arm"] == treatment).to_numpy(), _codes(cells, "day"), _codes(cells, "block")
    day_count = days.max() + 1
    in_blocks = indicators(blocks)
    fixed = sparse.hstack([indicators(days + treated * day_count, 2 * day_count), in_blocks], format="csr")
    model = MixedModel(cells["value"].to_numpy(), fixed, _codes(cells, "unit"), 2 * levels + treated)
    fit, noise = model.solve(UNSHRUNK), model.solve(model.ratios[0]).residual_variance
    # Blocks that each hold one treatment can't be averaged over for the other.
    crossed = cells.groupby(blocks)["arm"].nunique().eq(2).all()

    def average(arm: bool) -> np.ndarray:
        shares = np.bincount(days + arm * day_count, minlength=2 * day_count) / len(days)
        return np.r_[shares, (in_blocks if crossed else in_blocks[treated == arm]).mean(axis=0)][model.kept]

    wet, dry = average(False), average(True)
    controls = fit.means(wet)[::2] + model.centre
    change = fit.means(dry)[1::2] + model.centre - controls
    slopes = dry - fit.leverage[1::2] - wet + fit.leverage[::2]
    errors = np.sqrt(noise * fit.variance(slopes, fit.own_variance[::2] + fit.own_variance[1::2]))
    sign = 1 if change.mean() > 0 else -1
    plants = cells.groupby(levels)["unit"].nunique().to_numpy()
    table = _ordered(names, sign * change, errors, model.freedom, plants=plants, control_mean=controls)
    return table.assign(direction="rise" if sign > 0 else "fall")


def _ordered(names: pd.Index, values: np.ndarray, errors: np.ndarray, freedom: int, **more: np.ndarray) -> pd.DataFrame:
    margins = stdtrit(freedom, 0.975) * errors if freedom >= 1 else np.nan
    table = pd.DataFrame({"name": names, "value": values, "low": values - margins, "high": values + margins, **more})
    table = table.sort_values(["value", "name"], ignore_index=True)
    table.insert(1, "rank", table.index + 1)
    return table


def _codes(cells: pd.DataFrame, *keys: str) -> np.ndarray:
    return cells.groupby(list(keys), dropna=False).ngroup().to_numpy()
