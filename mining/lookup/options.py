"""The options of a look-up in a dataset."""

from pydantic import Field

from mining.scope.options import Scope


class LookupOptions(Scope):
    examples: int = Field(10, ge=0, le=10_000, description="The most transactions to name.")
    limit: int = Field(10, ge=0, le=1000, description="The most transactions to show in `contents`.")
    cursor: str | None = Field(
        None, pattern=r"^[0-9]{1,15}$", description="The `next_cursor` of the page of `contents` before."
    )
