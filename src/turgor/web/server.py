"""Starting the server, and the links by which it is reached."""

import ipaddress
import os
import re
import secrets
import socket
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import psutil
import uvicorn
from fastapi import FastAPI

from turgor.core.errors import InputError
from turgor.core.files import atomic_path, check_output
from turgor.core.progress import note
from turgor.design.choices import Choices
from turgor.model.model import Model
from turgor.model.reference.options import reference_for
from turgor.ready_made import registry
from turgor.ready_made.loading import load
from turgor.web.access import Access
from turgor.web.app import create_app
from turgor.web.station.models import learnt_folder
from turgor.web.station.station import Station

_MAX_CONNECTIONS = 500
_TOKEN = re.compile(r"[\w.~-]{16,}", re.ASCII)


class Server:
    """The page and its API, served from a thread. As a context manager, it stops at the end of the block.

    Attributes:
        links: The addresses to open, with the token if there is one.
        token: What API requests must send as `Authorization: Bearer`; None where only this machine is served.
    """

    def __init__(
        self, running: uvicorn.Server, listener: socket.socket, station: Station, links: list[str], token: str | None
    ) -> None:
        self.links = links
        self.token = token
        self._station = station
        self._running = running
        self._listener = listener
        self._thread = threading.Thread(target=running.run, args=[[listener]], daemon=True)
        self._thread.start()

    def __repr__(self) -> str:
        return f"<turgor server at {self.links[0]}{'' if self._thread.is_alive() else ', stopped'}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def wait(self) -> None:
        """Block until Ctrl-C, or until the server is stopped."""
        with suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                time.sleep(0.2)  # a join that is interrupted takes the thread for ended

    def stop(self) -> None:
        """Finish the requests in hand, and free the port."""
        self._running.should_exit = True
        self._thread.join()
        self._listener.close()
        self._station.jobs.stop()


def serve(
    *models: Model | str | Path,
    port: int = 8750,
    host: str = "127.0.0.1",
    history: str | Path = "turgor-history.sqlite",
    certificate: str | Path | None = None,
    key: str | Path | None = None,
    name: str | None = None,
    plant_pattern: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
    in_year: int | None = None,
    reference: Any = None,
    control: str | None = None,
    treatment: str | None = None,
) -> Server:
    """Serve a page for taking readings with a phone or laptop, and a JSON API.

    It returns at once, so a notebook stays usable. A script calls `wait()`, or the server ends with it.

    Args:
        *models: Models or their files. The default is the files in this folder and its immediate subfolders. The
            ready-made models are served or offered beside them.
        port: 0 takes any free one.
        host: The address to listen on. "0.0.0.0" lets phones on the network in, with a token.
        history: The SQLite file in which readings are kept.
        certificate: A PEM file, to serve HTTPS, which phones need for live video.
        key: The certificate's key, if it is a separate file.
        name: The name by which others reach this machine. Requests then need the token.
        plant_pattern: A regular expression that finds the plant in the name of a photo or of a file of one spectrum,
            unless the file has a plant column. An upload's `by` can point it at a column.
        day_pattern: The same for the day, in the name of any file with no day column.
        date_order: "dmy", "mdy" or "ymd", for dates such as 7/8/21, unless an upload gives its own.
        in_year: The year of dates that are written without one, unless an upload gives its own.
        reference: For one ready-made model: photos or scans of watered plants of the same kind, in the same setting.
            For a fixed camera, "self" compares each plant with its own recent past.
        control: Or compare with the plants of this treatment, on the same day.
        treatment: The column that holds `control`. By default it is found by its heading.

    Returns:
        The running server, with its `links`, `wait()` and `stop()`.

    Example:
        >>> with turgor.serve("model.turgor") as server:
        ...     print(server.links[0])
        ...     server.wait()
    """
    choices = Choices(plant_pattern=plant_pattern, day_pattern=day_pattern, date_order=date_order, in_year=in_year)
    history = Path(history)
    watered = None
    if reference is not None or control is not None or treatment:
        if len(models) != 1:
            raise InputError("A reference is for one ready-made model. Name that alone: wilt or leaf-water.")
        model = models[0] if isinstance(models[0], Model) else load(models[0])
        watered = reference_for(model, reference, control, treatment, choices)
    models = models or _nearby_models(history)
    if key and not certificate:
        raise InputError("A key is of no use without its certificate. Give `certificate=` too.")
    check_output(history, [*(model for model in models if not isinstance(model, Model)), certificate, key])
    with ExitStack() as on_error:
        listener = on_error.enter_context(listen(host, port))
        address, port = listener.getsockname()[:2]
        access = access_for(address, name, history)
        station = Station(models, history, choices, registry.models().values(), watered)
        running = prepare(create_app(station, access), certificate, key)
        on_error.pop_all()
    names = ", ".join(model.name for model in station.models.in_use().values())
    note(f"Serving {names}. Readings are kept in {history.resolve()}.")
    for offer in station.models.offers.values():
        note(
            f"The page also offers {offer.name}. Its weights ({offer.download_mb} MB) are downloaded "
            "only if you choose it and this computer doesn't have them yet."
        )
    if access.token and not certificate:
        note("Without `certificate=`, traffic isn't encrypted, and phones can send photos but not live video.")
    addresses = links(address, port, name, access, secure=certificate is not None)
    return Server(running, listener, station, addresses, access.token)


def _nearby_models(history: Path) -> tuple[Path, ...]:
    """The files in this folder and its immediate subfolders, but for hidden ones and those that the page learnt."""
    paths = [*sorted(Path().glob("[!.]*.turgor")), *sorted(Path().glob("[!.]*/[!.]*.turgor"))]
    return tuple(path for path in paths if path.parent.name != learnt_folder(history).name)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise InputError(f"Can't listen on {host}, port {port}: {cause}. Try another `port=` or `host=`.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def access_for(address: str, name: str | None, history: Path) -> Access:
    """A token wherever others could reach the server: by its address, or by a name that a proxy or tunnel gives it."""
    if ipaddress.ip_address(address).is_loopback and not name:
        return Access()
    token = os.environ.get("TURGOR_TOKEN") or _lasting_token(history.with_name(f".{history.name}.token"))
    if not _TOKEN.fullmatch(token):
        raise InputError("TURGOR_TOKEN needs 16 or more letters, digits or hyphens. Make it so, or unset it.")
    own_name = socket.gethostname().lower()
    names = [own_name, f"{own_name}.local"]
    if name:
        names.append(name.lower())
    return Access(token, tuple(names))


def _lasting_token(path: Path) -> str:
    """So that a restart locks no phone out. It is not in the history itself, which gets copied and passed on."""
    with suppress(OSError, UnicodeError):
        token = path.read_text()
        if _TOKEN.fullmatch(token):
            return token
    token = secrets.token_urlsafe(18)
    with atomic_path(path) as draft:
        draft.touch(0o600)
        draft.write_text(token)
    return token


def links(address: str, port: int, name: str | None, access: Access, secure: bool) -> list[str]:
    """The likeliest to work from a phone comes first."""
    hosts = [name] if name else [address]
    if not name and ipaddress.ip_address(address).is_unspecified:
        hosts = _own_addresses(socket.AF_INET6 if ":" in address else socket.AF_INET) or ["localhost"]
    query = f"?token={access.token}" if access.token else ""
    scheme = "https" if secure else "http"
    hosts = [f"[{host}]" if ":" in host else host for host in hosts]
    return [f"{scheme}://{host}:{port}/{query}" for host in hosts]


def prepare(app: FastAPI, certificate: str | Path | None, key: str | Path | None) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        log_level="error",
        access_log=False,  # it would hold the token
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_graceful_shutdown=5,
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(
            f"Can't use the certificate {certificate}: {error.strerror}. Give it and its `key=` as PEM files."
        ) from error
    return uvicorn.Server(config)


def _own_addresses(family: socket.AddressFamily) -> list[str]:
    """From the system's list of interfaces, so that nothing is sent. Home routers use 192.168; containers, 172."""
    usable = []
    for interface in psutil.net_if_addrs().values():
        for entry in interface:
            if entry.family != family:
                continue
            parsed = ipaddress.ip_address(entry.address)
            if not parsed.is_loopback and not parsed.is_link_local:
                usable.append(entry.address)
    return sorted(usable, key=lambda address: (not address.startswith("192.168."), address.startswith("172.")))
