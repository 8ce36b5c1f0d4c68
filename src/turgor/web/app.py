"""The application: the gate, the API and the page's files."""

import asyncio
import sqlite3

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from turgor.core.errors import InputError, ThreadLimitError, without_parameters
from turgor.core.version import VERSION
from turgor.web import api, clock, models_api, page
from turgor.web.access import Access, Gate
from turgor.web.history.database import is_busy
from turgor.web.station.errors import NotFound, OverLimit, WhichPlantColumn
from turgor.web.station.station import Station

_STATUS = {NotFound: 404, OverLimit: 413}
# Where an error names one of these as its remedy, the page asks for it.
_UPLOAD_FIELDS = ("by", "day", "date_order", "in_year")


def create_app(station: Station, access: Access) -> FastAPI:
    app = FastAPI(
        title="turgor",
        version=VERSION,
        description="Off this machine, send the link's token as `Authorization: Bearer`. Errors have a `detail`.",
        # FastAPI's own pages load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False},
    )
    app.state.station = station
    app.state.explaining = asyncio.Lock()
    app.add_middleware(Gate, access=access)
    for part in (api, models_api):
        app.include_router(part.router, dependencies=[Depends(clock.use_growers_zone)])
    app.include_router(page.router)

    @app.exception_handler(InputError)
    def mistake(request: Request, error: InputError) -> JSONResponse:
        answer: dict[str, object] = {"detail": without_parameters(str(error))}
        fields = [name for name in _UPLOAD_FIELDS if f"`{name}=" in str(error)]
        if fields:
            answer["fields"] = fields
        if isinstance(error, WhichPlantColumn):
            answer |= {"code": "which_plant_column", "columns": error.columns}
        return JSONResponse(answer, _STATUS.get(type(error), 422))

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> JSONResponse:
        # The form's parser has a limit of its own, above ours, and gives up before any handler is called.
        if error.detail.startswith("Too many files"):
            error = HTTPException(413, api.TOO_MANY_FILES)
        return JSONResponse({"detail": error.detail}, error.status_code, error.headers)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        problems = [f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors()]
        return JSONResponse({"detail": "; ".join(problems)}, 422)

    @app.exception_handler(ThreadLimitError)
    def overloaded(request: Request, error: ThreadLimitError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 503)

    @app.exception_handler(OSError)
    @app.exception_handler(sqlite3.OperationalError)
    def disk_trouble(request: Request, error: Exception) -> JSONResponse:
        if is_busy(error):
            return JSONResponse({"detail": "Another program is changing the history. Close it, or wait for it."}, 503)
        cause = getattr(error, "strerror", None) or error
        return JSONResponse({"detail": f"The server can't use its disk ({cause}). Check its space."}, 503)

    return app
