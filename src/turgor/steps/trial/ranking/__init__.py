"""Genotypes, plots or treatments in order, and what each loses under a treatment. Start at rankings.py."""

from turgor.steps.trial.ranking.rankings import add_rankings

__all__ = ["add_rankings"]
