"""What every kind of job has in common."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self, TypeVar, cast

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.core.settings import Settings
from mining.core.catalogue import Catalogue
from mining.core.control import DEFAULT_MAX_RESULTS, Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns
from mining.core.query import SearchOptions, resolve_items
from mining.core.transactions import Transactions

Options = TypeVar("Options")

Count = Annotated[int, Field(ge=1, le=2**53)]  # any more would not survive a JSON client
ItemName = Annotated[str, Field(max_length=10_000)]
Items = Annotated[list[ItemName], Field(max_length=100_000)]


@dataclass(frozen=True)
class SourceJob:
    """The succeeded job that `source_job_id` names. Its result and its dataset load on first use."""

    spec: "Spec"
    summary: dict[str, Any]
    load_patterns: Callable[[], Patterns]
    load_data: Callable[[], Transactions]
    load_target: Callable[[], Transactions]

    @cached_property
    def patterns(self) -> Patterns:
        return self.load_patterns()

    @cached_property
    def data(self) -> Transactions:
        return self.load_data()

    @cached_property
    def target(self) -> Transactions:
        """The dataset of the job that reads this one."""
        return self.load_target()


class Spec(BaseModel):
    """A kind narrows `kind` to a Literal. One that reads another job's result adds `source_job_id`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)
    reads_data: ClassVar[bool] = True  # if not, `run` gets no transactions

    dataset_id: str = Field(max_length=100)
    kind: str
    time_limit: float = Field(86_400, gt=0, description="Seconds after which the job fails.")
    max_results: Count = Field(DEFAULT_MAX_RESULTS, description="With more rows than this, the job fails.")

    @model_validator(mode="before")
    @classmethod
    def _true_is_no_number(cls, fields: Any) -> Any:
        for name, field in cls.model_fields.items() if isinstance(fields, dict) else ():
            if isinstance(fields.get(name), bool) and field.annotation is not bool:
                raise ValueError(f"{name} does not take true or false")
        return fields

    @property
    def source_id(self) -> str | None:
        return getattr(self, "source_job_id", None)

    def fields_as(self, shape: type[Options]) -> Options:
        """The given fields that this typed dictionary of the library has. `Control` carries the limits."""
        names = set(shape.__annotations__) - set(Spec.model_fields)
        return cast(Options, self.model_dump(include=names, exclude_none=True))

    def within_limits(self, settings: Settings) -> Self:
        """Raise if the job asks for more than the server allows. A default above a limit is lowered to it."""
        limited = {"time_limit": "max_time_limit", "max_results": "max_results", "samples": "max_samples"}
        lowered = {}
        for field, setting in limited.items():
            if getattr(self, field, 0) > (limit := getattr(settings, setting)):
                if field in self.model_fields_set:
                    raise InvalidParameterError(
                        f"{field} is at most {limit:,.10g} on this server (ITEMSMITH_{setting.upper()})."
                    )
                lowered[field] = limit
        return self.model_copy(update=lowered)

    def check(self, catalogue: Catalogue, source: SourceJob | None) -> None:
        """Raise a `MiningError` for what cannot work on this dataset or source, before anything is queued.

        This runs in the API, so it is quick and uses no kernel.
        """

    @abstractmethod
    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        """Do the whole job. `control` carries `time_limit` and `max_results`. Import kernels in here."""


class SearchSpec(Spec):
    """A kind that searches for itemsets."""

    min_support: float | None = Field(
        None,
        description="The least fraction of transactions that hold an itemset.",
        json_schema_extra={"exclusiveMinimum": 0, "maximum": 1},
    )
    min_count: Count | None = Field(
        None, description="The least number of transactions that hold an itemset."
    )
    top_k: Count | None = Field(None, description="Use the highest threshold that gives this many rows.")
    min_length: Count | None = Field(None, description="The fewest items in an itemset.")
    max_length: Count | None = Field(None, description="The most items in an itemset.")
    include_items: Items | None = Field(None, description="Keep only itemsets that hold all of these.")
    exclude_items: Items | None = Field(None, description="Remove these items from the data first.")

    def check(self, catalogue: Catalogue, source: SourceJob | None) -> None:
        resolve_items(catalogue, self.fields_as(SearchOptions))
