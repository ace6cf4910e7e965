"""The options of a recount."""

from pydantic import Field

from mining.core.errors import InvalidParameterError
from mining.core.options import Itemsets, Options
from mining.core.patterns import Shape


class RecountOptions(Options):
    makes = None
    takes = (Shape.ITEMSETS, Shape.RULES)

    itemsets: Itemsets | None = Field(None, description="Itemsets named in advance, in place of a source.")

    def check_together(self, has_source: bool) -> None:
        if has_source == (self.itemsets is not None):
            raise InvalidParameterError("Give exactly one of a source (source_job_id) and itemsets.")
