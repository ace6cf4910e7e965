"""Preparing an installation: the schema and the first key."""

from pathlib import Path

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from app.core.errors import InvalidRequestError
from app.core.settings import Settings
from app.store import keys, sign_ins
from app.store.database import Database
from app.store.erasure import allow_erasure
from app.store.models import Key
from app.store.schema import migrate

FIRST_WORKSPACE = "default"
_GENERATED = "first key"
_SHORTEST_KEY = 16
_FROM_SETTING = "ITEMSMITH_API_KEY"


def key_file(settings: Settings) -> Path:
    return settings.file("api-key")


def set_up(settings: Settings, database: Database) -> str | None:
    """Migrate, and see that there is a key. Returns the key if it was made just now."""
    with database.write() as session:
        migrate(session, database)
        adopt_configured_key(session, settings)
        secret = None if keys.all_keys(session) else _make_first_key(session, key_file(settings))
    allow_erasure(database)
    return secret


def adopt_configured_key(session: Session, settings: Settings) -> None:
    """The setting replaces any earlier first key, or changing it after a leak would not shut anyone out."""
    if settings.api_key is None:
        return
    secret = settings.api_key.get_secret_value()
    advice = "Unset it, or set it to the output of `openssl rand -hex 24`."
    if len(secret) < _SHORTEST_KEY:
        raise InvalidRequestError(f"{_FROM_SETTING} is under {_SHORTEST_KEY} characters long. {advice}")
    key = keys.find_key(session, secret) or keys.add_key(
        session, secret, FIRST_WORKSPACE, "write", _FROM_SETTING
    )
    if (key.workspace, key.role) != (FIRST_WORKSPACE, "write"):
        raise InvalidRequestError(
            f"{_FROM_SETTING} sets the server's first key, but this is a {key.role} key of the workspace "
            f"{key.workspace}. {advice}"
        )
    if key.revoked_at is None:
        oldest = select(func.min(Key.id)).correlate(None).scalar_subquery()
        is_first = (Key.name == _FROM_SETTING) | (Key.name == _GENERATED) & (Key.id == oldest)
        earlier = is_first, Key.workspace == FIRST_WORKSPACE, Key.id != key.id, Key.revoked_at.is_(None)
        session.connection().execute(delete(Key).where(*earlier))


def link_token(settings: Settings, database: Database) -> str | None:
    """A token that signs a browser in once with the first key, if that is still at hand and valid."""
    kept = key_file(settings)
    if settings.api_key is None and not kept.exists():
        return None
    secret = settings.api_key.get_secret_value() if settings.api_key else kept.read_text().strip()
    with database.write() as session:
        key = keys.find_key(session, secret)
        return sign_ins.new_token(session, key.id, "link") if key and not key.revoked_at else None


def _make_first_key(session: Session, path: Path) -> str:
    secret = keys.new_secret()
    path.touch(0o600)
    path.write_text(f"{secret}\n")
    keys.add_key(session, secret, FIRST_WORKSPACE, "write", _GENERATED)
    return secret
