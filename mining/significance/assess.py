"""The whole test in one call."""

import math
from typing import Any

from mining.core.patterns import Patterns
from mining.formats import Data, as_transactions
from mining.significance.options import SignificanceOptions
from mining.significance.pilot import time_sample
from mining.significance.report import report
from mining.significance.study import Study

_SAMPLES_SHARE = 0.95  # of the progress


def assess_significance(data: Data, *, source_data: Data | None = None, **keywords: Any) -> Patterns:
    """Test the itemsets that a threshold finds, or `itemsets` named in advance, against randomized data.

    `itemsets` may be a result on other data. If the data holds no pattern, the chance that any row is
    `significant` is at most `alpha`.
    """
    source = keywords.pop("itemsets") if isinstance(keywords.get("itemsets"), Patterns) else None
    options, control = SignificanceOptions.parse(keywords, has_source=source is not None)
    study = Study.begin(
        data,
        options,
        control,
        None
        if source is None
        else source.traced_to(None if source_data is None else as_transactions(source_data)),
    )
    sampler = study.sampler(control)
    if control.seconds_left < math.inf:
        time_sample(study, sampler, control.threads, control)
    return report(
        study,
        study.run(sampler, range(study.design.samples), control.child(span=(0, _SAMPLES_SHARE))),
        control.child(span=(_SAMPLES_SHARE, 1)),
    )
