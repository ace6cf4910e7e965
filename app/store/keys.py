"""API keys. The database holds only their hashes."""

import hashlib
import re
import secrets
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from app.core.errors import InvalidRequestError, NotFoundError
from app.store.models import Key, Role, Workspace, now

# Built once: every request runs it.
_CALLERS = select(Key.digest, Key.id, Key.workspace, Key.role).where(
    Key.digest.in_(bindparam("digests", expanding=True)), Key.revoked_at.is_(None)
)


class Caller(NamedTuple):
    """Whose request it is."""

    key_id: str
    workspace: str
    role: Role
    cookie_digest: str | None = None  # if a token stood for the key


def new_secret() -> str:
    return f"ism_{secrets.token_hex(24)}"


def digest_of(secret: str) -> str:
    # Keys are random and long, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def add_key(session: Session, secret: str, workspace: str, role: Role, name: str = "") -> Key:
    """Store a key, and its workspace if that is new."""
    if not re.fullmatch(r"\w[\w .@-]{0,63}", workspace) or workspace.endswith(" "):
        raise InvalidRequestError("A workspace's name is 1 to 64 letters, digits, spaces and . @ _ -")
    if session.get(Workspace, workspace) is None:
        session.add(Workspace(name=workspace))
        session.flush()
    key = Key(workspace=workspace, digest=digest_of(secret), role=role, name=name)
    session.add(key)
    session.flush()
    return key


def find_key(session: Session, secret: str) -> Key | None:
    """The key with this secret, revoked or not."""
    return session.scalar(select(Key).filter_by(digest=digest_of(secret)))


def callers(session: Session, digests: Collection[str]) -> dict[str, Caller]:
    """By digest, for those keys that are valid."""
    rows = session.connection().execute(_CALLERS, {"digests": list(digests)})
    return {digest: Caller(key_id, workspace, role) for digest, key_id, workspace, role in rows}


def all_keys(session: Session) -> Sequence[Key]:
    return session.scalars(select(Key).order_by(Key.workspace, Key.id)).all()


def revoke_key(session: Session, id_or_secret: str) -> Key:
    key = session.get(Key, id_or_secret) or find_key(session, id_or_secret)
    if key is None:
        raise NotFoundError("There is no such key. Give an id from `itemsmith keys list`, or the key itself.")
    key.revoked_at = key.revoked_at or now()
    return key
