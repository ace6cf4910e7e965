"""One spec a kind of job: what the API accepts, the worker runs and the command line builds."""

from typing import Annotated, get_args

from pydantic import Field, TypeAdapter

from app.specs.base import Spec
from app.specs.kinds import (
    BundlesSpec,
    ContrastSpec,
    ExpandSpec,
    ItemsetSpec,
    RecommendSpec,
    RecountSpec,
    RulesSpec,
    SignificanceSpec,
    SummarizeSpec,
    ThresholdScanSpec,
)

AnySpec = (
    ItemsetSpec
    | SignificanceSpec
    | SummarizeSpec
    | RulesSpec
    | ThresholdScanSpec
    | RecountSpec
    | ExpandSpec
    | BundlesSpec
    | ContrastSpec
    | RecommendSpec
)
JobSpec = Annotated[AnySpec, Field(discriminator="kind")]

parse_spec = TypeAdapter[AnySpec](JobSpec).validate_python
SPECS: dict[str, type[Spec]] = {
    kind: spec for spec in get_args(AnySpec) for kind in get_args(spec.model_fields["kind"].annotation)
}
