"""All that is served without a login: the health check, and the forms that lead to one."""

import logging
import re
import secrets
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from qcnode.domain.errors import QcnodeError
from qcnode.domain.vocabulary import Privilege
from qcnode.pipeline.context import Context
from qcnode.review.access import COOKIE
from qcnode.review.guard import client_address
from qcnode.review.rendering import render
from qcnode.store import accounts
from qcnode.store.files import write_file
from qcnode.store.tables import AccessRow, UserRow

log = logging.getLogger(__name__)
router = APIRouter(include_in_schema=False)

_OUR_PAGE = re.compile(r"/(series|audits)/[\d-]+|/status|/audits")
Field = Annotated[str, Form()]


def address(wanted: str) -> str:
    return f"/login?then={wanted}" if _OUR_PAGE.fullmatch(wanted) else "/login"


def offer_setup(context: Context) -> None:
    if not _has_administrator(context):
        if not (file := _token_file(context)).exists():
            write_file(file, secrets.token_urlsafe(24).encode() + b"\n")
        log.info("to create the first administrator, open the web page with the token in %s", file)


@router.get("/health")
def health(request: Request) -> dict[str, str]:
    _has_administrator(request.app.state.context)  # fails if the database does
    return {"status": "ok"}


@router.get("/login")
def form(request: Request) -> Response:
    return _form(request, 200, None)


@router.post("/login")
def log_in(
    request: Request, name: Field = "", password: Field = "", token: Field = "", then: str = ""
) -> Response:
    context: Context = request.app.state.context
    web, name = context.settings.web, name.strip().lower().replace("\0", "")[:60]
    client = client_address(request, web)
    try:
        with request.app.state.gate.attempt(name, client):
            if not _has_administrator(context):
                _set_up(context, name, password, token)
            with context.database.read() as session:
                user = session.get(UserRow, name)
            if not accounts.knows_password(user, password):
                raise HTTPException(401, "the name or the password is wrong")
    except HTTPException as refusal:
        return _form(request, refusal.status_code, refusal.detail)
    except QcnodeError as error:
        return _form(request, 400, str(error))
    with context.database.write() as session:
        secret = accounts.new_key(session, name, context.now(), 3600 * web.login_hours)
        session.add(AccessRow(at=context.now(), user=name, address=client, action="logged in"))
    response = RedirectResponse(then if _OUR_PAGE.fullmatch(then) else "/", 303)
    response.set_cookie(COOKIE, secret, httponly=True, secure=bool(web.certificate or web.proxies))
    return response


def _set_up(context: Context, name: str, password: str, token: str) -> None:
    offer_setup(context)
    if not secrets.compare_digest(
        token.strip().encode(), _token_file(context).read_bytes().strip()
    ):
        raise HTTPException(401, "the set-up token is wrong")
    name, password_hash = accounts.user_name(name), accounts.hashed(password)
    with context.database.write() as session:
        accounts.set_user(session, name, Privilege.ADMINISTRATOR, password_hash)
    _token_file(context).unlink()


def _form(request: Request, status: int, problem: str | None) -> Response:
    first = not _has_administrator(request.app.state.context)
    return render(
        request,
        "login.html",
        status,
        first=first,
        problem=problem,
        shortest=accounts.SHORTEST_PASSWORD,
    )


def _has_administrator(context: Context) -> bool:
    with context.database.read() as session:
        return bool(accounts.administrators(session))


def _token_file(context: Context) -> Path:
    return context.settings.data_dir / "setup-token"
