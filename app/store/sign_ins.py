"""Tokens that stand for a key in a browser, so that the key itself is in no link and no cookie."""

import secrets
from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from app.store.keys import Caller, digest_of
from app.store.models import Key, Purpose, SignIn, now

LIFE: dict[Purpose, timedelta] = {"link": timedelta(days=1), "cookie": timedelta(days=30)}
_VALID_KEYS = select(Key.id).where(Key.id.in_(bindparam("ids", expanding=True)), Key.revoked_at.is_(None))

_CALLERS = (
    select(SignIn.digest, Key.id, Key.workspace, Key.role)
    .join_from(SignIn, Key)
    .where(SignIn.digest.in_(bindparam("digests", expanding=True)), SignIn.purpose == bindparam("purpose"))
    .where(SignIn.expires_at > bindparam("now"), Key.revoked_at.is_(None))
)


class Credential(NamedTuple):
    """What let a request in."""

    key_id: str
    cookie_digest: str | None


def still_valid(session: Session, credentials: Collection[Credential]) -> set[Credential]:
    keys = set(session.connection().scalars(_VALID_KEYS, {"ids": [each.key_id for each in credentials]}))
    cookies: set[str | None] = {None}
    if digests := {each.cookie_digest for each in credentials} - cookies:
        current = select(SignIn.digest).where(SignIn.digest.in_(digests), SignIn.expires_at > now())
        cookies.update(session.scalars(current))
    return {each for each in credentials if each.key_id in keys and each.cookie_digest in cookies}


def new_token(session: Session, key_id: str, purpose: Purpose) -> str:
    session.execute(delete(SignIn).where(SignIn.expires_at < now()))
    token = secrets.token_hex(20)
    session.add(
        SignIn(digest=digest_of(token), key_id=key_id, purpose=purpose, expires_at=now() + LIFE[purpose])
    )
    return token


def callers(session: Session, digests: Collection[str], purpose: Purpose) -> dict[str, Caller]:
    """By digest, the keys that these tokens stand for, while both are valid."""
    rows = session.connection().execute(
        _CALLERS, {"digests": list(digests), "purpose": purpose, "now": now()}
    )
    return {digest: Caller(key_id, workspace, role, digest) for digest, key_id, workspace, role in rows}


def end_token(session: Session, token: str) -> bool:
    """Of several callers at once, only one is told that it ended the token."""
    return session.connection().execute(delete(SignIn).filter_by(digest=digest_of(token))).rowcount > 0
