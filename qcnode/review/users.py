"""Accounts, tokens and the access log."""

from dataclasses import dataclass

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import delete, select

from qcnode.domain.vocabulary import Privilege
from qcnode.review.access import COOKIE, Administrator, Viewer
from qcnode.review.operating import Named
from qcnode.store import accounts
from qcnode.store.tables import AccessRow, KeyRow, UserRow

router = APIRouter(prefix="/api", tags=["users"])


class Account(Named):
    role: Privilege
    password: str | None = Field(None, description="Left out, it stays, or the user has none.")


class NewPassword(BaseModel, extra="forbid"):
    old: str
    new: str


class NewToken(BaseModel, extra="forbid"):
    label: str = Field(min_length=1, max_length=60, pattern=r"^[^\x00]*$")
    days: int = Field(365, ge=1, le=3650)


@dataclass(frozen=True)
class Token:
    id: str
    label: str
    expires_at: float


@dataclass(frozen=True)
class Access:
    id: int
    at: float
    user: str
    address: str
    action: str
    series_id: int | None


@router.get("/users")
def list_users(visitor: Administrator) -> dict[str, str]:
    with visitor.context.database.read() as session:
        return dict(
            session.execute(select(UserRow.name, UserRow.role).order_by(UserRow.name)).all()
        )


@router.post("/users")
def set_user(account: Account, visitor: Administrator) -> None:
    name, password_hash = (
        accounts.user_name(account.name),
        account.password and accounts.hashed(account.password),
    )
    with visitor.context.database.write() as session:
        accounts.set_user(session, name, account.role, password_hash)
    visitor.note(f"made {name} a {account.role}" + ", with a new password" * bool(password_hash))


@router.post("/users/remove")
def remove_user(user: Named, visitor: Administrator) -> None:
    with visitor.context.database.write() as session:
        accounts.remove_user(session, name := accounts.user_name(user.name))
    visitor.note(f"removed {name}")


@router.post("/password")
def change_password(passwords: NewPassword, visitor: Viewer) -> None:
    """This ends every login of the user."""
    database, password_hash = visitor.context.database, accounts.hashed(passwords.new)
    with visitor.gate.attempt(visitor.name, visitor.address), database.read() as session:
        if not accounts.knows_password(session.get(UserRow, visitor.name), passwords.old):
            raise HTTPException(403, "the old password is wrong")
    with database.write() as session:
        accounts.set_user(session, visitor.name, None, password_hash)


@router.post("/logout")
def log_out(request: Request, response: Response, visitor: Viewer) -> None:
    with visitor.context.database.write() as session:
        session.execute(
            delete(KeyRow).filter_by(digest=accounts.digest(request.cookies.get(COOKIE, "")))
        )
    response.delete_cookie(COOKIE)


@router.get("/tokens")
def list_tokens(visitor: Viewer) -> list[Token]:
    own = select(KeyRow.digest, KeyRow.label, KeyRow.expires_at).filter_by(user=visitor.name)
    with visitor.context.database.read() as session:
        return [
            Token(digest, label or "", until)
            for digest, label, until in session.execute(own.where(KeyRow.label.is_not(None)))
        ]


@router.post("/tokens")
def make_token(token: NewToken, visitor: Viewer) -> dict[str, str]:
    """It has its maker's role, and is shown only now."""
    with visitor.context.database.write() as session:
        secret = accounts.new_key(
            session, visitor.name, visitor.context.now(), 86_400 * token.days, token.label
        )
    visitor.note("made a token")
    return {"token": secret}


@router.post("/tokens/{token_id}/revoke")
def revoke_token(token_id: str, visitor: Viewer) -> None:
    with visitor.context.database.write() as session:
        session.execute(delete(KeyRow).filter_by(digest=token_id, user=visitor.name))


@router.get("/access-log")
def access_log(
    visitor: Administrator, before: int | None = None, series_id: int | None = None
) -> list[Access]:
    """The latest 200 entries, or those before an entry's id."""
    entries = select(*(getattr(AccessRow, name) for name in Access.__dataclass_fields__))
    entries = entries.where(AccessRow.id < before) if before else entries
    entries = entries.filter_by(series_id=series_id) if series_id else entries
    with visitor.context.database.read() as session:
        return [
            Access(*one)
            for one in session.execute(entries.order_by(AccessRow.id.desc()).limit(200))
        ]
