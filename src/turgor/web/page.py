"""The page's files, served so that a phone can open them out of the server's reach."""

import hashlib
import json
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from turgor.model.reference import wilt

_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_FOLDER = Path(__file__).with_name("static")
_FILES = {path.name: path.read_bytes() for path in sorted(_FOLDER.iterdir()) if path.suffix in _TYPES}
# Numbers that the page must share with the models.
_FILES["limits.js"] = f"export const WILT_LIMITS_SD = {json.dumps(wilt.LIMITS_SD)};\n".encode()
# Over plain HTTP there is no service worker, so the browser's cache must hold the page.
_KEPT = {"Cache-Control": f"private, max-age={365 * 86400}"}

EDITION = hashlib.sha256(b"".join(_FILES.values())).hexdigest()[:12]
"""Part of each file's address, and sent with every answer, so that a page from a cache can tell that it is old."""

router = APIRouter(include_in_schema=False)


@router.api_route("/", methods=["GET", "HEAD"])
async def index() -> Response:
    return Response(_FILES["index.html"].replace(b"EDITION", EDITION.encode()), headers=_KEPT, media_type="text/html")


@router.get("/worker.js")
async def worker() -> Response:
    files = json.dumps([f"static/{EDITION}/{name}" for name in _FILES if name not in ("index.html", "worker.js")])
    return Response(f"const FILES = {files};\n".encode() + _FILES["worker.js"], media_type=_TYPES[".js"])


@router.get("/static/{edition}/{name}")
async def file(edition: str, name: str) -> Response:
    """A cached page may ask for an earlier edition's file. It gets today's, which then has the page loaded afresh."""
    if name not in _FILES:
        raise HTTPException(404)
    return Response(_FILES[name], headers=_KEPT if edition == EDITION else {}, media_type=_TYPES[Path(name).suffix])
