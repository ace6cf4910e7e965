"""Settings, read from `ITEMSMITH_*` variables."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from mining.formats import Limits

_URL_FORMS = {
    "database_url": (r"postgres(ql)?(\+\w+)?://|sqlite:///[^:]", "postgresql:// or sqlite:///"),
    "broker_url": (r"rediss?(\+\w+)?://", "redis:// or rediss://"),
}


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ITEMSMITH_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = platformdirs.user_data_path("itemsmith")
    database_url: str | None = Field(default=None, repr=False)  # default: SQLite in the data folder
    broker_url: str | None = Field(default=None, repr=False)  # default: a named pipe in the data folder
    api_key: SecretStr | None = None  # the first key; default: a new one, kept in the data folder
    cors_origins: Annotated[list[str], NoDecode] = []
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["text", "json"] | None = None  # default: text on a terminal, otherwise JSON

    threads: PositiveInt | None = None  # for one worker; default: every core
    slots: int = Field(default=2, ge=2)  # parts that a worker runs at once; a short job passes a long one
    lease_seconds: float = Field(default=30, ge=1)
    worker_memory_bytes: PositiveInt | None = None  # for one worker; default: 3/4 of the machine's
    api_memory_bytes: PositiveInt = 1_500_000_000  # for one API process
    result_cache_bytes: PositiveInt = 2 * 2**30
    dataset_cache_bytes: PositiveInt = 20 * 2**30
    retention_days: PositiveFloat | None = None  # default: keep everything

    parsers: PositiveInt = 2  # large files that one API process reads at once
    parser_memory_bytes: PositiveInt | None = None  # for each; default: they share half of the machine's

    max_upload_bytes: PositiveInt = 8 * 2**30
    max_unpacked_bytes: PositiveInt = Limits.max_unpacked_bytes
    max_label_length: PositiveInt = Limits.max_label_length
    max_items: PositiveInt = Limits.max_items
    max_parse_seconds: PositiveFloat = 900
    max_request_bytes: PositiveInt = 16 * 2**20  # any body but a file
    max_wait_seconds: PositiveFloat = 30  # of a heavy request, for its turn
    max_samples: PositiveInt = 1_000_000
    max_time_limit: PositiveFloat = 7 * 86_400
    max_results: PositiveInt = 200_000_000
    max_queued_jobs: PositiveInt = 1_000  # for each workspace
    max_stored_bytes: PositiveInt = 50 * 2**30  # for each workspace

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_at_commas(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("database_url", "broker_url")
    @classmethod
    def _is_supported(cls, url: str | None, info: ValidationInfo) -> str | None:
        pattern, starts = _URL_FORMS[str(info.field_name)]
        if url is not None and not re.match(pattern, url):
            raise ValueError(f"give a URL that starts with {starts}")
        return url

    @field_validator("api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and not all("!" <= letter <= "~" for letter in key.get_secret_value()):
            raise ValueError("a key is printable ASCII with no spaces")
        return key

    def folder(self, name: str = "") -> Path:
        """The data folder or one inside it, created for this user alone."""
        data_dir = self.data_dir.expanduser().absolute()
        for path in data_dir, data_dir / name:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return data_dir / name

    def file(self, name: str) -> Path:
        """A file in the data folder. If it was put there open to others, it and its journals are closed."""
        folder = self.folder()
        for path in folder.glob(f"{name}*"):
            with suppress(FileNotFoundError, PermissionError):  # journals come and go; only an owner may
                if (mode := path.stat().st_mode) & 0o077:
                    path.chmod(mode & 0o700)
        return folder / name
