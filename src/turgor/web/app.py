"""The application: the gate, the API and the page's files."""

import mimetypes
import sqlite3
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from turgor.core.errors import InputError, without_parameters
from turgor.web import api
from turgor.web.access import Access, Gate
from turgor.web.station import Station

# Windows may have another type on record, with which browsers refuse a module.
mimetypes.add_type("text/javascript", ".js")


def create_app(station: Station, access: Access) -> FastAPI:
    app = FastAPI(
        title="turgor",
        version=version("turgor"),
        description="Off this machine, send the link's token as `Authorization: Bearer`. Errors have a `detail`.",
        # FastAPI's own pages load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False},
    )
    app.state.station = station
    app.add_middleware(Gate, access=access)
    app.include_router(api.router)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))

    @app.exception_handler(InputError)
    def mistake(request: Request, error: InputError) -> JSONResponse:
        return JSONResponse({"detail": without_parameters(str(error))}, 422)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        return JSONResponse({"detail": "; ".join(f"{it['loc'][-1]}: {it['msg']}" for it in error.errors())}, 422)

    @app.exception_handler(OSError)
    @app.exception_handler(sqlite3.OperationalError)
    def unstored(request: Request, error: Exception) -> JSONResponse:
        cause = getattr(error, "strerror", None) or error
        return JSONResponse({"detail": f"The server can't use its disk ({cause}). Check its space."}, 503)

    return app
