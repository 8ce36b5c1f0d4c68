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
from turgor.steps.trial.contrast import Contrast
from turgor.steps.trial.mixed import UNSHRUNK, MixedModel, indicators
from turgor.steps.trial.plan import Plan
from turgor.steps.trial.result import Tables


@dataclass(frozen=True, eq=False)
class Ranking:
    table: pd.DataFrame
    """`name`, `rank`, `value`, `low`, `high` and `plants`, from the lowest value up."""
    repeatability: float
    """The share of one measurement's variance that is due to the genotype."""
    reliability: float
    """The same for a genotype's mean: how well another trial like this would agree with it."""


def add_rankings(tables: Tables, plan: Plan) -> None:
    for within, part in plan.parts():
        rows = part[(part["genotype"] != "") & (part["day"] >= part["start"])]
        contrasts = [contrast for contrast in plan.contrasts if contrast.within == within]
        if plan.rank == plan.treatment:
            if any(contrast.confounding for contrast in contrasts):
                continue
            rows = rows.assign(genotype=rows["arm"], arm="")[rows["arm"] != ""]
        if rows["genotype"].nunique() < 2:
            continue

        groups = (rows["genotype"] + "\n" + rows["arm"]).groupby(rows["plant"]).first()
        # A genotype's code or species beside its name says nothing about its replicates.
        kinship = [] if plan.rank == plan.treatment else plan.design.columns("genotype", "species")
        units = plan.units(groups, without=[str(plan.rank), *kinship])
        rows = rows.assign(unit=rows["plant"].map(units.of_plant))
        block = plan.layout.blocks[0] if plan.layout.blocks else None
        rows = rows.assign(block=rows["plant"].map(plan.traits[block]) if block else "")
        if block in units.columns[-1:] and not units.crossed:
            rows = rows.assign(block="")
        flaw = _flaw(rows, plan, units.noun, f" in {within}" if within else "")
        if flaw:
            tables.findings.append(flaw)
        if flaw is None or flaw.severity != "serious":
            _rank_each_measure(tables, plan, rows, within, [each for each in contrasts if not each.confounding])


def _rank_each_measure(
    tables: Tables, plan: Plan, rows: pd.DataFrame, within: str | None, contrasts: list[Contrast]
) -> None:
    for name in track(plan.measures, "Ranking"):
        measured = rows.assign(value=plan.measures[name][rows.index]).dropna(subset="value")
        unit_days = measured.groupby(["unit", "day", "genotype", "arm", "block"], as_index=False)["value"].mean()
        about = {"within": within, "measure": name}
        found = ranking(unit_days)
        if found:
            tables.rows["ranking"].append(found.table.assign(**about))
            shares = {"repeatability": found.repeatability, "reliability": found.reliability}
            tables.rows["repeatability"].append(pd.DataFrame([about | shares]))
        for contrast in contrasts:
            table = losses(unit_days, contrast.treatment, contrast.control)
            if table is not None:
                tables.rows["losses"].append(table.assign(**about, treatment=contrast.treatment))


def _flaw(rows: pd.DataFrame, plan: Plan, unit: str, where: str) -> Finding | None:
    """What else the genotypes' differences could be due to."""
    noun = "treatment" if plan.rank == plan.treatment else group_noun(plan.rank)
    alone = rows.groupby("genotype")["unit"].nunique().max() == 1
    for key, what in {"day": "day", "arm": "treatment", "block": "block"}.items():
        if rows.groupby(key)["genotype"].nunique().max() < 2:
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


def ranking(rows: pd.DataFrame) -> Ranking | None:
    """`rows` has a row per unit and day: `value`, `unit`, `day`, `genotype`, `arm` and `block`."""
    genotypes, names = pd.factorize(rows["genotype"])
    if len(names) < 2 or rows["value"].nunique() < 2:
        return None
    fixed = sparse.hstack([indicators(_codes(rows, "arm", "day")), indicators(_codes(rows, "block"))], format="csr")
    model = MixedModel(rows["value"].to_numpy(), fixed, _codes(rows, "unit"), genotypes)
    values, errors = model.means(fixed.mean(axis=0))
    table = _ordered(
        names, values, errors, model.degrees_of_freedom, plants=rows.groupby(genotypes)["unit"].nunique().to_numpy()
    )
    if model.degrees_of_freedom < 1:
        return Ranking(table, np.nan, np.nan)
    between, within = model.ratios
    reliability = 1 - model.solve(between).own_variance.mean() / between
    return Ranking(table, between / (between + within + 1), float(reliability))


def losses(rows: pd.DataFrame, treatment: str, control: str) -> pd.DataFrame | None:
    """How far each genotype's treated units lie from its own controls, in the direction that the treatment takes most.

    Nothing is shrunk here: a genotype's loss is the difference of its two adjusted means.
    """
    rows = rows[rows["arm"].isin([treatment, control])]
    for key in ("day", "genotype"):
        rows = rows[rows.groupby(key)["arm"].transform("nunique") == 2]
    genotypes, names = pd.factorize(rows["genotype"])
    if len(names) < 2 or rows["value"].nunique() < 2:
        return None
    treated, days, blocks = (rows["arm"] == treatment).to_numpy(), _codes(rows, "day"), _codes(rows, "block")
    day_count = days.max() + 1
    in_blocks = indicators(blocks)
    fixed = sparse.hstack([indicators(days + treated * day_count, 2 * day_count), in_blocks], format="csr")
    model = MixedModel(rows["value"].to_numpy(), fixed, _codes(rows, "unit"), 2 * genotypes + treated)
    fit, noise = model.solve(UNSHRUNK), model.solve(model.ratios[0]).residual_variance
    # Blocks that each hold one treatment can't be averaged over for the other.
    crossed = rows.groupby(blocks)["arm"].nunique().eq(2).all()

    def average(arm: bool) -> np.ndarray:
        shares = np.bincount(days + arm * day_count, minlength=2 * day_count) / len(days)
        return np.r_[shares, (in_blocks if crossed else in_blocks[treated == arm]).mean(axis=0)][model.kept]

    wet, dry = average(False), average(True)
    controls = fit.means(wet)[::2] + model.centre
    change = fit.means(dry)[1::2] + model.centre - controls
    slopes = dry - fit.leverage[1::2] - wet + fit.leverage[::2]
    errors = np.sqrt(noise * fit.variance(slopes, fit.own_variance[::2] + fit.own_variance[1::2]))
    sign = 1 if change.mean() > 0 else -1
    plants = rows.groupby(genotypes)["unit"].nunique().to_numpy()
    table = _ordered(names, sign * change, errors, model.degrees_of_freedom, plants=plants, control_mean=controls)
    return table.assign(direction="rise" if sign > 0 else "fall")


def _ordered(
    names: pd.Index, values: np.ndarray, errors: np.ndarray, degrees_of_freedom: int, **more: np.ndarray
) -> pd.DataFrame:
    margins = stdtrit(degrees_of_freedom, 0.975) * errors if degrees_of_freedom >= 1 else np.nan
    table = pd.DataFrame({"name": names, "value": values, "low": values - margins, "high": values + margins, **more})
    table = table.sort_values(["value", "name"], ignore_index=True)
    table.insert(1, "rank", table.index + 1)
    return table


def _codes(rows: pd.DataFrame, *keys: str) -> np.ndarray:
    return rows.groupby(list(keys), dropna=False).ngroup().to_numpy()
