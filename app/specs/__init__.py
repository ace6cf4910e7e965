"""One spec a kind of job: what the API accepts, the worker runs and the command line builds."""

from typing import Annotated, get_args

from pydantic import Field, TypeAdapter

from app.specs.base import Spec
from app.specs.expand import ExpandSpec
from app.specs.itemsets import ItemsetSpec
from app.specs.recount import RecountSpec
from app.specs.rules import RulesSpec
from app.specs.significance import SignificanceSpec
from app.specs.summarize import SummarizeSpec
from app.specs.threshold_scan import ThresholdScanSpec

AnySpec = (
    ItemsetSpec | SignificanceSpec | SummarizeSpec | RulesSpec | ThresholdScanSpec | RecountSpec | ExpandSpec
)
JobSpec = Annotated[AnySpec, Field(discriminator="kind")]

parse_spec = TypeAdapter[AnySpec](JobSpec).validate_python
SPECS: dict[str, type[Spec]] = {
    kind: spec for spec in get_args(AnySpec) for kind in get_args(spec.model_fields["kind"].annotation)
}
