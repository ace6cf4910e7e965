"""Preparing an installation: the schema and the first key."""

from pathlib import Path

from sqlalchemy import delete
from sqlalchemy.orm import Session

from app.core.settings import Settings
from app.store import keys, sign_ins
from app.store.database import Database
from app.store.models import Key
from app.store.schema import migrate

_FIRST_WORKSPACE = "default"
_FROM_SETTING = "ITEMSMITH_API_KEY"


def key_file(settings: Settings) -> Path:
    return settings.file("api-key")


def set_up(settings: Settings, database: Database) -> str | None:
    """Migrate, and see that there is a key. Returns the key if it was made just now."""
    with database.write() as session:
        migrate(session, database)
        adopt_configured_key(session, settings)
        if not keys.all_keys(session):
            return _make_first_key(session, key_file(settings))
    return None


def adopt_configured_key(session: Session, settings: Settings) -> None:
    """A new value of the setting replaces the old, or changing it after a leak would not shut anyone out."""
    secret = settings.api_key and settings.api_key.get_secret_value()
    if secret and keys.find_key(session, secret) is None:
        session.execute(delete(Key).where(Key.name == _FROM_SETTING, Key.revoked_at.is_(None)))
        keys.add_key(session, secret, _FIRST_WORKSPACE, "write", _FROM_SETTING)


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
    keys.add_key(session, secret, _FIRST_WORKSPACE, "write", "first key")
    return secret
