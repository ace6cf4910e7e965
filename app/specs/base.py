"""What every kind of job has in common."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from app.core.settings import Settings
from mining.core.control import DEFAULT_MAX_RESULTS, Control
from mining.core.errors import InvalidParameterError
from mining.core.options import Count
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions
from mining.scope.options import Scope

DEFAULT_SECONDS = 86_400
NAME_LENGTH = 200

Id = Annotated[str, Field(max_length=100)]
Name = Annotated[str, Field(max_length=NAME_LENGTH, pattern=r"^[^\x00-\x1f]+$")]


@dataclass(frozen=True)
class SourceJob:
    """The succeeded job that `source_job_id` names. Its spec is not parsed: a later release may refuse it."""

    dataset_id: str
    outline: Patterns  # its result without the rows
    load_patterns: Callable[[], Patterns]
    load_target: Callable[[], Transactions]  # the dataset of the job that reads this one
    is_small: bool  # that dataset and those behind the source may be loaded to check a request

    @cached_property
    def patterns(self) -> Patterns:
        return self.load_patterns()


class Spec(Scope):
    """A kind joins this to the options of its operation, and adds only `kind` and any `source_job_id`."""

    reads_data: ClassVar[bool] = True  # if not, `run` gets no transactions
    runner: ClassVar[str | None] = None  # the module of `worker.runners` that spreads it over workers
    keeps_source_labels: ClassVar[bool] = False  # its rows name items as its source does, not its dataset
    stops_by_itself: ClassVar[bool] = False  # at `time_limit` it succeeds with what it has

    dataset_id: Id
    kind: str
    name: Name | None = Field(None, description="Free text, to find the job by.")
    time_limit: float = Field(DEFAULT_SECONDS, gt=0, description="Seconds after which the job fails.")
    max_results: Count = Field(DEFAULT_MAX_RESULTS, description="With more rows than this, the job fails.")

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        self.check_together(self.source_id is not None)
        return self

    @property
    def source_id(self) -> str | None:
        return getattr(self, "source_job_id", None)

    @property
    def keywords(self) -> dict[str, Any]:
        """The options as the library takes them. A `Control` carries the limits."""
        return self.model_dump(
            exclude={*Spec.model_fields.keys() - Scope.model_fields.keys(), "source_job_id"},
            exclude_none=True,
        )

    def within_limits(self, settings: Settings) -> Self:
        """Raise if the job asks for more than the server allows. A default above a limit is lowered to it."""
        limited = {"time_limit": "max_time_limit", "max_results": "max_results", "samples": "max_samples"}
        lowered = {}
        for field, setting in limited.items():
            if getattr(self, field, 0) > (limit := getattr(settings, setting)):
                if field in self.model_fields_set:
                    raise InvalidParameterError(
                        f"{field} is at most {limit:,.10g} on this server (ITEMSMITH_{setting.upper()}).",
                        reason="invalid_value",
                        parameters=[field],
                        at_most=limit,
                    )
                lowered[field] = limit
        return self.model_copy(update=lowered)

    def check(self, outline: Transactions, source: SourceJob | None) -> None:
        """Raise a `MiningError` for what cannot work on this dataset or source, before anything is queued."""
        if source is None:
            self.check_data(outline)
        else:
            self.check_source_job(source)
            self.like(source.outline.details, *self.inherits).check_data(outline)

    def check_source_job(self, source: SourceJob) -> None:
        self.check_source(source.outline.shape)

    @abstractmethod
    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        """Do the whole job."""
