from pathlib import Path
from typing import Annotated

from typer import Option

from turgor.cli import options as o
from turgor.cli.groups import Labelling, grouped


@grouped
def command(
    *,
    model: o.ModelFile,
    data: o.Data,
    output: Annotated[
        Path, Option("--output", "-o", metavar="NEW.turgor", callback=o.model_path, help="The model file to write.")
    ],
    labelling: Labelling,
    new_plants: o.NewPlants = False,
    trained_for: o.TrainedFor = "",
    as_json: o.Json = False,
) -> None:
    """Recalibrate a model for a new season, site or instrument. It takes 10 to 50 labelled samples.

    \b
    Example: turgor adapt model.turgor new-site.csv -o new-site.turgor
    """
    from turgor.cli.summary import metric_table, print_findings, print_input_counts, print_json, print_table, say
    from turgor.core.files import check_output
    from turgor.io import input_files
    from turgor.show.verdict import verdict
    from turgor.steps.adapt import WARNINGS_ON_SAMPLES, adapt

    check_output(output, [model, *input_files(*data), labelling.labels])
    new = adapt(model, *data, **vars(labelling), new_plants=new_plants, trained_for=trained_for)
    new.save(output)
    before, after = new.before, new.after
    if as_json:
        names = ("corrected", "before", "after", "findings", "input_counts")
        print_json({"samples": after.samples, **{name: getattr(new, name) for name in names}})
        return
    print_findings(finding for finding in new.findings if finding.severity == "serious")
    print_input_counts(new.input_counts)
    choice = "The model was corrected" if new.corrected else "A correction didn't help, so none was made"
    say(f"{choice}. Its uncertainty and its input checks were recalibrated. Cross-validated on the new samples:\n")
    plausible = ["coverage (aim: 90%)", f"{before.coverage:.0%}", f"{after.coverage:.0%}"]
    print_table([["", "before", "after"], *metric_table(before, after), plausible])
    for sentence in verdict(after, new.target):
        say(sentence)
    print_findings(finding for finding in new.findings if finding.code in WARNINGS_ON_SAMPLES)
