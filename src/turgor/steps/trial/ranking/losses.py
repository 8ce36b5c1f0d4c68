"""What each genotype loses under a treatment, from its BLUEs under that and under the control."""

import numpy as np
import pandas as pd
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import fdtrc, stdtrit

from turgor.steps.trial.ranking.estimates import Estimates, differing, in_order
from turgor.steps.trial.ranking.terms import Term

_MOST_CORRELATION = 0.999


class Losses:
    """Of the genotypes that have both treatments.

    Args:
        is_amount: Whether shares of the measure make sense.
        sites: The site of each plant-day, where each of several has both treatments.
    """

    def __init__(self, stressed: Estimates, control: Estimates, is_amount: bool, sites: pd.Series | None) -> None:
        self._stressed, self._control = stressed, control
        self.names = stressed.terms.names.intersection(control.terms.names)
        self._dry, self._wet = (each.terms.names.get_indexer(self.names) for each in (stressed, control))
        self._dry_means, self._wet_means = stressed.blues[self._dry], control.blues[self._wet]
        self._as_share = is_amount and bool((self._wet_means > 0).all())
        self._can_test = all(each.can_test and not each.terms.apart[0].any() for each in (stressed, control))
        self._paired = sites is not None
        # A genotype that suits a site does so under both treatments, and that cancels from its loss.
        correlation = 0.0 if sites is None else _correlation(stressed, control, sites)
        self._covariances = correlation * np.sqrt(np.prod(self._variances(1.0), axis=0))

    def tables(self, risk: float) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rows for `losses` and for `interactions`."""
        dry, wet = self._dry_means, self._wet_means
        rises = dry.mean() > wet.mean()
        sign_of_change = 1 if rises else -1
        difference = sign_of_change * (dry - wet)
        if self._as_share:
            values = 1 - dry / wet
            errors = self._errors(dry / wet) / wet
            kept = dry.mean() / wet.mean()
            sign_of_loss = -1
        else:
            values = difference
            errors = self._errors(1.0)
            kept = 1.0
            sign_of_loss = sign_of_change

        p_value = self._p_value(1.0)
        loss_p_value = self._p_value(kept) if self._as_share else p_value
        degrees_of_freedom = self._degrees_of_freedom(kept)
        margins = stdtrit(degrees_of_freedom, 0.975) * errors
        t_values = sign_of_loss * self._excess(kept) / np.sqrt(self._excess_variances(kept))
        table = pd.DataFrame(
            {
                "name": self.names,
                "value": values,
                "low": values - margins,
                "high": values + margins,
                "differs": differing(t_values, degrees_of_freedom, risk) if loss_p_value <= risk else None,
                "plants": self._counts(self._stressed.terms.plant, self._control.terms.plant),
                "units": self._counts(self._stressed.terms.unit, self._control.terms.unit),
                "scale": "share" if self._as_share else "difference",
                "difference": difference,
                "direction": "rise" if rises else "fall",
                "stressed_mean": dry,
                "control_mean": wet,
                # Fernandez's (1992) stress tolerance index.
                "sti": dry * wet / wet.mean() ** 2 if self._as_share else np.nan,
            }
        )
        tests = {"p_value": p_value, "loss_p_value": loss_p_value, "significant": bool(loss_p_value <= risk)}
        return in_order(table, "value"), pd.DataFrame([tests])

    def _counts(self, dry_term: Term, wet_term: Term) -> np.ndarray:
        """Each genotype's levels of a term, under both treatments together."""
        dry = self._stressed.terms.counts(dry_term)[self._dry]
        wet = self._control.terms.counts(wet_term)[self._wet]
        return dry + wet

    def _errors(self, kept: np.ndarray | float) -> np.ndarray:
        """The standard errors of the stressed means less this share of the controls'."""
        dry, wet = self._stressed.blue_variances[self._dry], self._control.blue_variances[self._wet]
        return np.sqrt(np.maximum(dry + kept**2 * wet - 2 * kept * self._covariances, 0))

    def _excess(self, kept: float) -> np.ndarray:
        """How far each stressed mean lies above what it would be if all kept this share, give or take one amount."""
        found = self._dry_means - kept * self._wet_means
        return found - found.mean()

    def _variances(self, kept: float) -> tuple[np.ndarray, np.ndarray]:
        """What each treatment adds to the variance of that."""
        return self._stressed.deviation_variances[self._dry], kept**2 * self._control.deviation_variances[self._wet]

    def _excess_variances(self, kept: float) -> np.ndarray:
        dry, wet = self._variances(kept)
        return dry + wet - 2 * kept * self._covariances

    def _degrees_of_freedom(self, kept: float) -> float:
        """Welch's, or those of a paired test."""
        if not self._can_test:
            return np.nan
        if self._paired:
            return min(self._stressed.degrees_of_freedom, self._control.degrees_of_freedom)
        dry, wet = (np.median(each) for each in self._variances(kept))
        share = dry / (dry + wet)
        return 1 / (share**2 / self._stressed.degrees_of_freedom + (1 - share) ** 2 / self._control.degrees_of_freedom)

    def _p_value(self, kept: float) -> float:
        """Wald's F test that no genotype has any excess. With `kept` at 1, that is of genotype by treatment."""
        degrees_of_freedom = self._degrees_of_freedom(kept)
        if np.isnan(degrees_of_freedom):
            return np.nan

        def covariances(contrast: np.ndarray) -> np.ndarray:
            contrast = contrast - contrast.mean()
            found = self._stressed.covariances(self._dry, contrast)
            found += kept**2 * self._control.covariances(self._wet, contrast)
            return found - found.mean()

        # Conjugate gradients need no matrix of every genotype against every other.
        excess, count = self._excess(kept), len(self.names)
        weighted, _ = cg(LinearOperator((count, count), covariances, dtype=float), excess, rtol=1e-3, maxiter=200)
        pairing = np.median(self._excess_variances(kept) / np.sum(self._variances(kept), axis=0))
        return float(fdtrc(count - 1, degrees_of_freedom, max(excess @ weighted, 0) / pairing / (count - 1)))


def _correlation(stressed: Estimates, control: Estimates, sites: pd.Series) -> float:
    """Between the two treatments, of how genotypes depart from their own means at each site."""
    cells = []
    for estimates in (stressed, control):
        rows = estimates.terms.rows
        departures = pd.Series(estimates.departures(), rows.index)
        cells.append(departures.groupby([rows["genotype"], sites[rows.index]]).mean())
    sizes = np.sqrt(np.square(cells[0]).sum() * np.square(cells[1]).sum())
    return min(float((cells[0] * cells[1]).sum() / sizes), _MOST_CORRELATION) if sizes else 0.0
