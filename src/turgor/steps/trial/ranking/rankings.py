"""A ranking for each treatment and measure, and the losses against the control."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from turgor.core.finding import Finding
from turgor.core.progress import track
from turgor.core.wording import listing, plural
from turgor.design.columns import better_end, has_true_zero, ranked_noun
from turgor.steps.trial.plan import Plan
from turgor.steps.trial.ranking.estimates import Estimates, differing, in_order
from turgor.steps.trial.ranking.flaws import flaws
from turgor.steps.trial.ranking.losses import Losses
from turgor.steps.trial.ranking.terms import Terms
from turgor.steps.trial.result import Tables

_RISK = 0.05
"""Of calling any genotype different that isn't, over all the measures of one treatment."""


def add_rankings(tables: Tables, plan: Plan) -> None:
    rankings = _Rankings(tables, plan)
    for within, part in plan.parts():
        rows = part[(part["genotype"] != "") & (part["day"] >= part["start"])].sort_values(["plant", "day"])
        if plan.rank == plan.treatment:
            if any(contrast.confounding for contrast in plan.contrasts if contrast.within == within):
                continue
            rows = rows.assign(genotype=rows["arm"], arm="")[rows["arm"] != ""]
        elif (rows["arm"] != "").any():
            rows = rows[rows["arm"] != ""]
        rankings.add_part(within, rows)
    tables.findings += rankings.findings()


class _Rankings:
    def __init__(self, tables: Tables, plan: Plan) -> None:
        self._tables, self._plan = tables, plan
        self._risk = _RISK / max(len(plan.measures), 1)
        self._terms: dict[bytes, Terms] = {}
        """By their rows, which most measures share."""
        self._flaws: dict[str, tuple[Finding, list[dict[str, str | None]]]] = {}
        """By their message, with the rankings that have them."""

    def add_part(self, within: str | None, rows: pd.DataFrame) -> None:
        plan = self._plan
        self._terms.clear()
        arms = dict(list(rows.groupby("arm", sort=False)))
        if len(arms) > 1 and all(each["genotype"].nunique() < 2 for each in arms.values()):
            if rows["genotype"].nunique() > 1:
                noun = ranked_noun(plan.rank, plan.treatment)
                message = f"Each {noun} has its own treatment, so this trial can't tell the two apart."
                remedy = f"Give each treatment to several {plural(noun)}."
                finding = Finding("confounding", "serious", f"{message} It has no ranking.", remedy)
                self._add_flaw(finding, {"within": within, "treatment": None, "measure": None})
            return

        for measure in track(plan.measures, "Ranking"):
            found = {}
            for arm, own in arms.items():
                about = {"within": within, "treatment": arm or None, "measure": measure}
                if estimates := self._estimates(own, about):
                    found[arm] = estimates
                    self._add_ranking(estimates, about)
            for arm in found:
                if plan.control in found and arm != plan.control:
                    about = {"within": within, "treatment": arm, "measure": measure}
                    self._add_losses(found[arm], found[plan.control], about)

    def findings(self) -> Iterator[Finding]:
        """Each flaw once, with where it holds if that isn't everywhere."""
        plant_days = self._plan.plant_days
        for finding, rankings in self._flaws.values():
            counts = {"within": plant_days["within"].nunique(), "measure": len(self._plan.measures)}
            counts["treatment"] = plant_days["arm"][plant_days["arm"] != ""].nunique()
            places = []
            for key, word in {"within": "in", "treatment": "under", "measure": "for"}.items():
                names = list(dict.fromkeys(str(each[key]) for each in rankings if each[key]))
                if 0 < len(names) < counts[key]:
                    places.append(f"{word} {listing(map(repr, names), 5)}")
            where = f" This is so {' '.join(places)}." if places else ""
            yield replace(finding, message=finding.message + where, evidence={"rankings": rankings})

    def _add_flaw(self, finding: Finding, about: dict[str, str | None]) -> None:
        rankings = self._flaws.setdefault(finding.message, (finding, []))[1]
        if about not in rankings:
            rankings.append(about)

    def _estimates(self, rows: pd.DataFrame, about: dict[str, str | None]) -> Estimates | None:
        values = self._plan.measures[str(about["measure"])][rows.index]
        rows, values = rows[np.isfinite(values)], values[np.isfinite(values)]
        if rows["genotype"].nunique() < 2:
            return None
        key = rows.index.to_numpy().tobytes()
        if key not in self._terms:
            self._terms[key] = Terms(self._plan, rows)
        found = list(flaws(self._terms[key]))
        for finding in found:
            self._add_flaw(finding, about)
        if any(finding.severity == "serious" for finding in found):
            return None
        return Estimates(self._terms[key], values)

    def _add_ranking(self, estimates: Estimates, about: dict[str, str | None]) -> None:
        terms, measure, rows = estimates.terms, str(about["measure"]), self._tables.rows
        values, margins, p_value = estimates.blups, estimates.margins(), estimates.p_value
        t_values = estimates.deviations / np.sqrt(estimates.deviation_variances)
        significant = bool(p_value <= self._risk)
        table = pd.DataFrame(
            {
                "name": terms.names,
                "value": values,
                "low": values - margins,
                "high": values + margins,
                "differs": differing(t_values, estimates.degrees_of_freedom, self._risk) if significant else None,
                "plants": terms.counts(terms.plant),
                "units": terms.counts(terms.unit),
                "blue": estimates.blues,
            }
        )
        rows["ranking"].append(in_order(table, "value", "blue").assign(**about))
        summary = {
            "repeatability": estimates.repeatability,
            "reliability": estimates.heritability,
            "p_value": p_value,
            "significant": significant,
            "better": self._plan.better or better_end(measure),
            "formula": terms.formula(measure),
            "unit": terms.unit_noun,
            "day_correlation": estimates.fit.correlation if terms.by_own_days and terms.has_error else np.nan,
        }
        rows["repeatability"].append(pd.DataFrame([about | summary]))
        if terms.has_error:
            others = [":".join(term.columns) for term in terms.random[1:]]
            others = [f"`{name}`" if name in ("genotype", "residual") else name for name in others]
            variances = {"term": ["genotype", *others, "residual"], "variance": estimates.variances}
            rows["variances"].append(pd.DataFrame(variances).assign(**about))

    def _add_losses(self, stressed: Estimates, control: Estimates, about: dict[str, str | None]) -> None:
        measure, both = str(about["measure"]), pd.concat([stressed.terms.rows, control.terms.rows])
        if stressed.terms.ranks_places and stressed.terms.genotype.same_as(stressed.terms.plant):
            return  # a plot has one treatment, whatever another is called
        sites = self._shared_sites(both)
        alike, apart = self._side_by_side(both, sites)
        paired = []
        for estimates in (stressed, control):
            rows = estimates.terms.rows
            kept = rows[rows.index.isin(alike.index)]
            paired.append(estimates if len(kept) == len(rows) else self._estimates(kept, about))
        if paired[0] is None or paired[1] is None:
            return
        is_amount = has_true_zero(measure) and self._plan.measures[measure][alike.index].min() >= 0
        if len(paired[0].terms.names.intersection(paired[1].terms.names)) < 2:
            return
        several_sites = sites is not None and sites[alike.index].nunique() > 1
        losses = Losses(paired[0], paired[1], is_amount, sites if several_sites else None)
        table, tests = losses.tables(self._risk)
        self._tables.rows["losses"].append(table.assign(**about))
        self._tables.rows["interactions"].append(tests.assign(**about))
        if apart:
            message = f"The treated plants share no {apart} with the controls, so every loss includes that difference."
            remedy = "Compare the losses with each other, and don't take their size for the treatment's effect."
            # Separate watered and rainfed fields are normal.
            self._add_flaw(Finding("losses_apart", "note" if apart == "site" else "warning", message, remedy), about)

    def _shared_sites(self, rows: pd.DataFrame) -> pd.Series | None:
        """Each row's site. A column that names each treatment's own field doesn't say which fields are neighbours."""
        columns = [rows["plant"].map(self._plan.traits[name]) for name in self._plan.layout.sites]
        shared = [column for column in columns if rows["arm"].groupby(column).nunique().max() == 2]
        return rows.groupby(shared).ngroup() if shared else None

    def _side_by_side(self, rows: pd.DataFrame, sites: pd.Series | None) -> tuple[pd.DataFrame, str | None]:
        """The rows of the sites and days that have both treatments, and which of the two has none such."""
        apart = None
        places = pd.Series(0, rows.index) if sites is None else sites
        if self._plan.layout.sites:
            has_both = rows["arm"].groupby(places).transform("nunique") == 2
            if sites is None or not has_both.any():
                apart = "site"
            else:
                rows, places = rows[has_both], places[has_both]
            if not rows["plant"].duplicated().any():
                return rows, apart  # each field is harvested on its own day
        has_both = rows["arm"].groupby([places, rows["day"]]).transform("nunique") == 2
        return (rows[has_both], apart) if has_both.any() else (rows, apart or "day")
