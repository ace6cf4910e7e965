"""What every step of one reading needs."""

from dataclasses import dataclass, field, replace
from typing import Self

from mining.formats.doubts import Doubts
from mining.formats.limits import Limits
from mining.formats.options import ReadOptions
from mining.formats.report import Report


@dataclass(frozen=True)
class Request:
    options: ReadOptions  # with those that `like` brings
    limits: Limits
    like: Report | None = None
    given: frozenset[str] = frozenset()  # the options that the user set
    doubts: Doubts = field(default_factory=Doubts)

    def but(self, **options: object) -> Self:
        return replace(self, options=self.options.model_copy(update=options)) if options else self

    def assuming(self, parameter: str, choice: str) -> Self:
        """For another reading, which starts with no doubts."""
        value = [choice] if ReadOptions.model_fields[parameter].default == [] else choice
        options = ReadOptions.model_validate(self.options.model_dump() | {parameter: value})
        return replace(self, options=options, doubts=Doubts())
