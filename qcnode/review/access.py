"""Who is asking, what they may do, and the log of what they did."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from qcnode.domain.vocabulary import Privilege
from qcnode.pipeline.context import Context
from qcnode.review.guard import client_address, from_proxy
from qcnode.store import accounts
from qcnode.store.tables import AccessRow, UserRow

COOKIE = "qcnode"
_WINDOW_S = 900
_ONE_LOOK_S = 600


class Gate:
    """What the process remembers of failed logins, and of who has looked at what."""

    def __init__(self, context: Context) -> None:
        self._now, self._lock = context.now, threading.Lock()
        self._failures: dict[tuple[str, str], list[float]] = defaultdict(list)
        self._seen: dict[object, float] = {}

    @contextmanager
    def attempt(self, name: str, address: str) -> Iterator[None]:
        """Counts as a failure unless the block ends well. One at a time: hashing is costly."""
        limits = {(name, address): 5, ("", address): 30, (name, ""): 30}
        with self._lock:
            since = self._now() - _WINDOW_S
            recent = {
                key: [at for at in times if at > since] for key, times in self._failures.items()
            }
            self._failures = defaultdict(
                list, {key: times for key, times in recent.items() if times}
            )
            if any(len(self._failures[key]) >= limit for key, limit in limits.items()):
                raise HTTPException(429, "too many attempts: wait a quarter of an hour")
            for key in limits:
                self._failures[key].append(self._now())
            yield
            for key in limits:
                self._failures[key].pop()

    def is_new(self, look: object) -> bool:
        if self._seen.get(look, 0) > self._now() - _ONE_LOOK_S:
            return False
        self._seen = (self._seen if len(self._seen) < 10_000 else {}) | {look: self._now()}
        return True


@dataclass(frozen=True)
class Visitor:
    name: str
    role: Privilege
    address: str
    context: Context
    gate: Gate

    def note(self, action: str, series_id: int | None = None) -> None:
        with self.context.database.write() as session:
            at = self.context.now()
            session.add(
                AccessRow(
                    at=at, user=self.name, address=self.address, action=action, series_id=series_id
                )
            )

    def note_look(self, action: str, series_id: int | None = None) -> None:
        """One entry stands for a page, its refreshes and its slices."""
        if self.gate.is_new((self.name, self.address, action, series_id)):
            self.note(action, series_id)


def signed_in(request: Request) -> Visitor:
    context: Context = request.app.state.context
    web, headers = context.settings.web, request.headers
    scheme, _, token = headers.get("authorization", "").partition(" ")
    secret = token if scheme.lower() == "bearer" else request.cookies.get(COOKIE, "")
    with context.database.read() as session:
        user = accounts.holder(session, secret, context.now())
        by_token = user is not None and secret == token
        if (
            not by_token
            and web.user_header
            and headers.get(web.user_header)
            and from_proxy(request, web)
        ):
            name = accounts.user_name(headers[web.user_header])
            user = session.get(UserRow, name) or UserRow(name=name, role=web.default_role)
            if not user.role:
                raise HTTPException(403, f"{name} has no role here: ask an administrator")
    if not user:
        raise HTTPException(401, "log in, or give a token")
    # Another site can make a browser send our cookie, but not this header.
    if request.method != "GET" and not by_token and headers.get("x-requested-with") != "qcnode":
        raise HTTPException(403, "the request does not come from one of our pages")
    request.state.visitor = Visitor(
        user.name,
        Privilege(user.role),
        client_address(request, web),
        context,
        request.app.state.gate,
    )
    return request.state.visitor  # type: ignore[no-any-return]


Viewer = Annotated[Visitor, Depends(signed_in)]


def _at_least(role: Privilege) -> Callable[[Visitor], Visitor]:
    def check(visitor: Viewer) -> Visitor:
        if not visitor.role.includes(role):
            raise HTTPException(403, f"this takes the role of {role}")
        return visitor

    return check


Reviewer = Annotated[Visitor, Depends(_at_least(Privilege.REVIEWER))]
Administrator = Annotated[Visitor, Depends(_at_least(Privilege.ADMINISTRATOR))]
