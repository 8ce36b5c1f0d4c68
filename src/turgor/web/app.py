"""The application: the gate, the API and the page's files."""

import asyncio
import sqlite3
from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from turgor.core.errors import InputError, ThreadLimitError, without_parameters
from turgor.web import api, models_api, page
from turgor.web.access import Access, Gate
from turgor.web.history.database import is_busy
from turgor.web.station.station import NotFound, OverLimit, Station

_STATUS = {NotFound: 404, OverLimit: 413}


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
    app.state.station, app.state.explaining = station, asyncio.Lock()
    app.add_middleware(Gate, access=access)
    for part in (api, models_api, page):
        app.include_router(part.router)

    @app.exception_handler(InputError)
    def mistake(request: Request, error: InputError) -> JSONResponse:
        fields = [name for name in ("by", "day", "date_order") if f"`{name}=" in str(error)]
        answer = {"detail": without_parameters(str(error))} | ({"fields": fields} if fields else {})
        return JSONResponse(answer, _STATUS.get(type(error), 422))

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> JSONResponse:
        # The form's parser has a limit of its own, above ours, and gives up before any handler is called.
        if error.detail.startswith("Too many files"):
            error = HTTPException(413, api.TOO_MANY_FILES)
        return JSONResponse({"detail": error.detail}, error.status_code, error.headers)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        return JSONResponse({"detail": "; ".join(f"{it['loc'][-1]}: {it['msg']}" for it in error.errors())}, 422)

    @app.exception_handler(ThreadLimitError)
    def overloaded(request: Request, error: ThreadLimitError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 503)

    @app.exception_handler(OSError)
    @app.exception_handler(sqlite3.OperationalError)
    def unstored(request: Request, error: Exception) -> JSONResponse:
        if is_busy(error):
            return JSONResponse({"detail": "Another program is changing the history. Close it, or wait for it."}, 503)
        cause = getattr(error, "strerror", None) or error
        return JSONResponse({"detail": f"The server can't use its disk ({cause}). Check its space."}, 503)

    return app
