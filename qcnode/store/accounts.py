"""Users, their passwords, and the logins and tokens by which they are known."""

import hashlib
import re
import secrets
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from qcnode.domain.errors import ConflictError, QcnodeError
from qcnode.domain.vocabulary import Privilege
from qcnode.store.tables import KeyRow, UserRow

SHORTEST_PASSWORD = 12
_HASHER = PasswordHasher()


def user_name(text: str) -> str:
    """It goes into reports as a DICOM person name, which limits its length and characters."""
    name = text.strip().lower()
    if not re.fullmatch(r"\w[\w.@ '-]*", name) or len(name.encode()) > 60:
        raise QcnodeError("a user name has up to 60 letters, digits, spaces and . @ - ' _")
    return name


def hashed(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= 1000:
        raise QcnodeError(f"a password has at least {SHORTEST_PASSWORD} characters")
    return _HASHER.hash(password)


def knows_password(user: UserRow | None, password: str) -> bool:
    """It takes as long for a user who does not exist."""
    try:
        return _HASHER.verify((user and user.password_hash) or _decoy(), password)
    except VerificationError:
        return False


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_hex())


def set_user(
    session: Session, name: str, role: Privilege | None, password_hash: str | None
) -> None:
    """Adds or changes one. A new password ends the user's logins."""
    user = session.get(UserRow, name) or UserRow(name=name, role=Privilege.VIEWER)
    if role and role is not Privilege.ADMINISTRATOR:
        _keep_an_administrator(session, user)
    user.role, user.password_hash = role or user.role, password_hash or user.password_hash
    session.add(user)
    if password_hash:
        session.execute(delete(KeyRow).where(KeyRow.user == name, KeyRow.label.is_(None)))


def remove_user(session: Session, name: str) -> None:
    if (user := session.get(UserRow, name)) is None:
        raise QcnodeError(f"there is no user {name}")
    _keep_an_administrator(session, user)
    session.delete(user)


def administrators(session: Session) -> list[str]:
    return list(session.scalars(select(UserRow.name).filter_by(role=Privilege.ADMINISTRATOR)))


def _keep_an_administrator(session: Session, user: UserRow) -> None:
    if administrators(session) == [user.name]:
        raise ConflictError(f"{user.name} is the only administrator")


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def new_key(
    session: Session, name: str, now: float, seconds: float, label: str | None = None
) -> str:
    if session.get(UserRow, name) is None:
        raise QcnodeError(f"there is no user {name}")
    session.execute(delete(KeyRow).where(KeyRow.expires_at < now))
    secret = secrets.token_urlsafe(32)
    session.add(KeyRow(digest=digest(secret), user=name, label=label, expires_at=now + seconds))
    return secret


def holder(session: Session, secret: str, now: float) -> UserRow | None:
    valid = KeyRow.digest == digest(secret), KeyRow.expires_at > now
    return session.scalar(select(UserRow).join(KeyRow).where(*valid))
