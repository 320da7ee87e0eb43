"""The web application: a JSON API, and pages on top of it."""

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from sqlalchemy.exc import DataError, DBAPIError, NoResultFound
from starlette.exceptions import HTTPException

from qcnode import __version__
from qcnode.domain.errors import ConflictError, QcnodeError
from qcnode.pipeline.context import Context
from qcnode.review import login, metrics, operating, pages, series, uploads, users, worklist
from qcnode.review.access import Gate, signed_in
from qcnode.review.guard import Guard
from qcnode.review.rendering import render

_FOR_PROGRAMS = ("/api/", "/dicomweb/", "/metrics")
_UNAVAILABLE = "the node cannot use its database or its disk just now"


def create_app(context: Context) -> FastAPI:
    app = FastAPI(title="qcnode", version=__version__, openapi_url=None)
    app.state.context, app.state.gate = context, Gate(context)
    app.include_router(login.router)
    for module in (worklist, series, operating, uploads, users, metrics, pages):
        app.include_router(module.router, dependencies=[Depends(signed_in)])
    app.add_middleware(Guard, settings=context.settings.web)
    for kind in (
        HTTPException,
        RequestValidationError,
        QcnodeError,
        NoResultFound,
        OverflowError,
        DBAPIError,
        OSError,
    ):
        app.add_exception_handler(kind, _refuse)
    login.offer_setup(context)
    return app


def _refuse(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            status, message = error.status_code, error.detail
        case RequestValidationError():
            problem = error.errors()[0]
            status, message = 422, f"{problem['loc'][-1]}: {problem['msg']}"
        case NoResultFound() | OverflowError() | DataError():
            status, message = 404, "there is nothing of that number"
        case QcnodeError():
            status, message = 409 if isinstance(error, ConflictError) else 400, str(error)
        case _:
            status, message = 503, _UNAVAILABLE
    if request.url.path.startswith(_FOR_PROGRAMS):
        return JSONResponse({"error": message}, status)
    if status == 401:
        return RedirectResponse(login.address(request.url.path), 303)
    return render(request, "problem.html", status, message=message)
