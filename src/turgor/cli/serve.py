from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    models: Annotated[
        list[Path] | None, Argument(metavar="MODEL", help="Default: those in this folder and its subfolders.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8750,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 lets phones on your network in, with a token.")
    ] = "127.0.0.1",
    history: Annotated[Path, Option(metavar="FILE", help="Where readings are kept.")] = Path("turgor-history.sqlite"),
    certificate: Annotated[
        Path | None, Option(metavar="PEM", help="Serve HTTPS, which phones need for live video.")
    ] = None,
    key: Annotated[Path | None, Option(metavar="PEM", help="The certificate's key, if it is a separate file.")] = None,
    name: Annotated[
        str | None, Option(metavar="HOST", help="The name by which others reach this machine. Requires the token.")
    ] = None,
) -> None:
    """Serve a page for taking readings with a phone or laptop, and a JSON API.

    \b
    Example: turgor serve model.turgor --host 0.0.0.0
    """
    import segno

    from turgor.core.errors import InputError
    from turgor.core.files import check_output
    from turgor.core.progress import note
    from turgor.web import server
    from turgor.web.app import create_app
    from turgor.web.station import Station

    models = models or [
        path for pattern in ("[!.]*.turgor", "[!.]*/[!.]*.turgor") for path in sorted(Path().glob(pattern))
    ]
    if not models:
        raise InputError("There is no .turgor file in this folder. Name a model, or make one with `turgor demo`.")
    if key and not certificate:
        raise InputError("--key is of no use without its certificate. Give --certificate too.")
    check_output(history, [*models, certificate, key])
    with server.listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        access = server.access_for(address, name)
        running = server.prepare(create_app(Station.open(models, history), access), certificate, key)
        links = server.links(address, port, name, access, secure=certificate is not None)
        note(f"Serving {', '.join(path.stem for path in models)}. Readings are kept in {history.resolve()}.")
        if access.token and not certificate:
            note("Without --certificate, traffic isn't encrypted, and phones can send photos but not live video.")
        print(f"Open {' or '.join(links)}")
        if access.token:
            segno.make(links[0], micro=False).terminal()
        print("Ctrl-C stops it.", flush=True)
        with suppress(KeyboardInterrupt):
            running.run([listener])
