from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from turgor.cli.groups import grouped
from turgor.cli.irrigation import Watered


@grouped
def command(
    models: Annotated[
        list[Path] | None,
        Argument(
            metavar="MODEL", help="Model files. Default: any in this folder or its subfolders, and the ready-made ones."
        ),
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="The network port; 0 takes any free one.")] = 8750,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 lets phones on your network connect, by a private link.")
    ] = "127.0.0.1",
    history: Annotated[Path, Option(metavar="FILE", help="Where readings are kept.")] = Path("turgor-history.sqlite"),
    certificate: Annotated[
        Path | None, Option(metavar="PEM", help="Serve HTTPS, which phones need for live video.")
    ] = None,
    key: Annotated[Path | None, Option(metavar="PEM", help="The certificate's key, if it is a separate file.")] = None,
    name: Annotated[
        str | None, Option(metavar="HOST", help="The name by which others reach this machine. Requires the token.")
    ] = None,
    plant_pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Finds the plant in an uploaded file's name or a column.")
    ] = None,
    day_pattern: Annotated[str | None, Option(metavar="REGEX", help="The same for the day.")] = None,
    date_order: Annotated[
        str | None, Option(metavar="dmy|mdy|ymd", help="How to read 7/8/21, unless an upload says so.")
    ] = None,
    in_year: Annotated[
        int | None, Option(metavar="2024", help="The year of dates without one, unless an upload gives it.")
    ] = None,
    *,
    watered: Watered,
) -> None:
    """Start a web page for checking plants with a phone or laptop. It also has a JSON API.

    \b
    Example: turgor serve model.turgor --host 0.0.0.0
    """
    import segno

    from turgor.web.server import serve

    with serve(
        *models or [],
        port=port,
        host=host,
        history=history,
        certificate=certificate,
        key=key,
        name=name,
        plant_pattern=plant_pattern,
        day_pattern=day_pattern,
        date_order=date_order,
        in_year=in_year,
        **watered.keywords(),
    ) as server:
        print(f"Open {' or '.join(server.links)}")
        if server.token:
            segno.make(server.links[0], micro=False).terminal()
        print("Ctrl-C stops it.", flush=True)
        server.wait()
