"""Listening, and the links by which the server is reached."""

import ipaddress
import os
import re
import secrets
import socket
from pathlib import Path

import psutil
import uvicorn
from fastapi import FastAPI

from turgor.core.errors import InputError
from turgor.web.access import Access

_MAX_CONNECTIONS = 500


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise InputError(f"Can't listen on {host}, port {port}: {cause}. Try another `port=` or `host=`.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def access_for(address: str, name: str | None) -> Access:
    """A token wherever others could reach the server: by its address, or by a name that a proxy or tunnel gives it."""
    if ipaddress.ip_address(address).is_loopback and not name:
        return Access()
    token = os.environ.get("TURGOR_TOKEN") or secrets.token_urlsafe(18)
    if not re.fullmatch(r"[\w.~-]{16,}", token, re.ASCII):
        raise InputError("TURGOR_TOKEN needs 16 or more letters, digits or hyphens. Make it so, or unset it.")
    own = socket.gethostname().lower()
    return Access(token, (own, f"{own}.local", *([name.lower()] if name else [])))


def links(address: str, port: int, name: str | None, access: Access, secure: bool) -> list[str]:
    """The likeliest to work from a phone comes first."""
    hosts = [name] if name else [address]
    if not name and ipaddress.ip_address(address).is_unspecified:
        hosts = _own_addresses(socket.AF_INET6 if ":" in address else socket.AF_INET) or ["localhost"]
    query = f"?token={access.token}" if access.token else ""
    return [f"{'https' if secure else 'http'}://{f'[{it}]' if ':' in it else it}:{port}/{query}" for it in hosts]


def prepare(app: FastAPI, certificate: Path | None, key: Path | None) -> uvicorn.Server:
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
    found = (each.address for listed in psutil.net_if_addrs().values() for each in listed if each.family == family)
    usable = [it for it in found if not (parsed := ipaddress.ip_address(it)).is_loopback and not parsed.is_link_local]
    return sorted(usable, key=lambda address: (not address.startswith("192.168."), address.startswith("172.")))
