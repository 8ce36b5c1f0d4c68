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
    trained_for: o.TrainedFor = "",
    as_json: o.Json = False,
) -> None:
    """Take a model to a new season, site or instrument, from 10 to 50 labelled samples.

    \b
    Example: turgor adapt model.turgor new-site.csv -o new-site.turgor
    """
    from turgor.cli.summary import print_findings, print_json, print_table, say
    from turgor.core.evaluation import METRIC_NAMES
    from turgor.core.files import check_output
    from turgor.core.verdict import verdict
    from turgor.io import input_files
    from turgor.model.model import load
    from turgor.training.adapt import run_adaptation
    from turgor.training.data import gather

    check_output(output, [model, *input_files(*data), labelling.labels])
    done = run_adaptation(load(model), *gather(data, **vars(labelling)), trained_for)
    done.model.save(output)
    before, after = done.before, done.model.validation
    assert after
    if as_json:
        print_json({"samples": after.samples, "corrected": done.corrected, "before": before, "after": after})
        return
    print_findings(finding for finding in done.model.findings if finding.severity == "serious")
    choice = "The predictor was corrected" if done.corrected else "Correcting didn't help, so the old predictor is kept"
    say(f"{choice}. Its plausible answers and its guards were set anew. On the new samples, each held out:\n")
    spec = ".2f" if after.classes else ".3g"
    rows = [
        (METRIC_NAMES[key], f"{before.metrics[key]:{spec}}", f"{new:{spec}}")
        for key, new in after.telling_metrics.items()
    ]
    covered = ("truth was plausible", f"{before.coverage:.0%}", f"{after.coverage:.0%}")
    print_table([("", "before", "after"), *rows, covered])
    for sentence in verdict(after, done.model.target):
        say(sentence)
