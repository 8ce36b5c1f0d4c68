"""What else the genotypes' differences could be due to."""

from collections.abc import Iterator

from turgor.core.finding import Finding
from turgor.core.wording import listing, plural
from turgor.design.columns import ranked_noun
from turgor.steps.trial.ranking.terms import Terms


def flaws(terms: Terms) -> Iterator[Finding]:
    """A serious one leaves no ranking. The messages name no treatment, so that a flaw of all is told once."""
    plan, (sets, cause), unit = terms.plan, terms.apart, terms.unit_noun
    noun = ranked_noun(plan.rank, plan.treatment)
    count = int(sets.max()) + 1
    if count == len(sets):
        message = f"Each {noun} has its own {cause}, so this trial can't tell the two apart. It has no ranking."
        yield Finding("confounding", "serious", message, f"Let each {cause} have several {plural(noun)}.")
        return
    if not terms.replicated and plan.rank == plan.treatment:
        message = f"Each treatment is one {unit}, so this trial can't tell the two apart. It has no ranking."
        yield Finding("confounding", "serious", message, f"Give each treatment at least three {plural(unit)}.")
        return

    if count > 1:
        yield Finding(
            "disconnected",
            "note" if terms.ranks_places else "warning",
            f"The {plural(noun)} fall into sets that share no {cause}. Each is compared only with its own set, and "
            "the order across sets takes their means to be equal.",
            f"Let some {plural(noun)} be in every {cause}.",
        )
    alone = f"`tray={plan.design.plant_column!r}`"
    pools_plants = plan.trays is None and terms.unit is not terms.plant
    if not terms.replicated and not terms.ranks_places:
        yield Finding(
            "unreplicated",
            "warning",
            f"Each {noun} is a single {unit}, so the ranking is of those {plural(unit)}, and can't show that the "
            f"{plural(noun)} differ.",
            f"Any intervals leave out how one {unit} differs from the next. Replicate each {noun}."
            + (f" If each plant was placed and treated by itself, give {alone}." if pools_plants else ""),
        )
    elif not terms.has_error:
        message = f"There are too few repeats to tell how much of the {plural(noun)}' order is chance."
        yield Finding("unreplicated", "warning", message, f"Replicate each {noun}, or measure it on three days.")
    elif pools_plants and terms.replicated:
        yield Finding(
            "pooled_plants",
            "note",
            f"In the ranking, plants that share their {listing(map(repr, terms.unit.columns))} count as one {unit}.",
            f"If each was placed and treated by itself, give {alone}.",
        )
