"""The pages. Each shows what a function of the API gives."""

from datetime import date
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse
from sqlalchemy import select

from qcnode.review import operating, series, users, worklist
from qcnode.review.access import Administrator, Viewer
from qcnode.review.rendering import render
from qcnode.store.tables import SeriesRow

router = APIRouter(include_in_schema=False)


@router.get("/")
def worklist_page(request: Request, visitor: Viewer) -> Response:
    with visitor.context.database.read() as session:
        scanners = sorted(filter(None, session.scalars(select(SeriesRow.scanner).distinct())))
    return render(request, "worklist.html", scanners=scanners)


@router.post("/api/worklist/rows")
def worklist_rows(request: Request, query: worklist.Query, visitor: Viewer) -> Response:
    plain = query == worklist.Query()
    return render(
        request, "rows.html", found=worklist.find_series(query, visitor), query=query, plain=plain
    )


@router.get("/series/{series_id}")
def series_page(request: Request, series_id: int, visitor: Viewer) -> Response:
    details = series.series_details(series_id, visitor)
    return render(
        request, "series.html", one=details, stacks=[vars(stack) for stack in details.stacks]
    )


@router.get("/status")
def status_page(request: Request, visitor: Viewer) -> Response:
    return render(
        request, "status.html", node=operating.overview(visitor), now=visitor.context.now()
    )


@router.get("/upload")
def upload_page(request: Request, visitor: Viewer) -> Response:
    return render(request, "upload.html", limit_mb=visitor.context.settings.web.upload_mb)


@router.get("/audits")
def audits_page(request: Request, visitor: Viewer) -> Response:
    return render(request, "audits.html", audits=operating.audits(visitor))


@router.get("/audits/{day}")
def audit_page(
    day: date, visitor: Viewer, form: Literal["html", "csv", "json"] = "html"
) -> Response:
    if not (path := visitor.context.settings.audits_dir / f"audit-{day}.{form}").exists():
        raise HTTPException(404, "there is no audit of that day")
    return FileResponse(path, filename=None if form == "html" else path.name)


@router.get("/account")
def account_page(request: Request, visitor: Viewer) -> Response:
    return render(request, "account.html", tokens=users.list_tokens(visitor))


@router.get("/users")
def users_page(request: Request, visitor: Administrator, before: int | None = None) -> Response:
    return render(
        request,
        "users.html",
        users=users.list_users(visitor),
        log=users.access_log(visitor, before),
    )


@router.get("/static/{name}.js")
def script(name: Literal["common", "worklist", "viewer", "verdict", "upload"]) -> Response:
    return FileResponse(Path(__file__).parent / "static" / f"{name}.js")


@router.get("/api/openapi.json")
def api_description(request: Request) -> object:
    return request.app.openapi()
