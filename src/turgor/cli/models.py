from turgor.cli import options as o


def command(as_json: o.Json = False) -> None:
    """List the ready-made models, with their scores and limits.

    \b
    Example: turgor models
    """
    from turgor.cli.summary import print_json, print_table, say
    from turgor.ready_made.registry import models

    records = models().values()
    if as_json:
        described = [{name: value for name, value in vars(record).items() if name != "loader"} for record in records]
        print_json({"models": described})
        return
    for record in records:
        download = f" Its first use downloads {record.download_mb} MB." if record.download_mb else ""
        say(f"{record.name}, for {record.kind}: {record.predicts}.{download}\n")
        say("Where it fails:")
        for limit in record.limits:
            say(f"- {limit}")
        print("\nHow it scored:")
        print_table([(score.metric, f"{score.value:.2f}", score.tested_on) for score in record.scores])
        say("Made from:")
        for source in record.made_from:
            say(f"- {source.what}. {source.credit}. {source.licence}, as recorded in {source.licence_recorded_in}.")
        print()
    say("Give a name wherever MODEL is taken, as in: turgor predict leaf-water scans.csv")
