"""The whole test in one call."""

import math
from typing import Any

from mining.core.patterns import Patterns
from mining.formats import Data, as_transactions
from mining.significance.judge import run_samples
from mining.significance.options import SignificanceOptions
from mining.significance.pilot import time_sample
from mining.significance.report import report
from mining.significance.study import Study

_ROUNDS_BESIDE_SAMPLES = 6  # the other phases together take about as long as this many rounds of samples


def assess_significance(data: Data, *, source_data: Data | None = None, **keywords: Any) -> Patterns:
    """Test the itemsets that a threshold finds, or `itemsets` named in advance, against randomized data.

    `itemsets` may be a result on other data. If the data holds no pattern, the chance that any row is
    `significant` is at most `alpha`.
    """
    source = keywords.pop("itemsets") if isinstance(keywords.get("itemsets"), Patterns) else None
    options, control = SignificanceOptions.parse(keywords, has_source=source is not None)
    if source is not None:
        source = source.traced_to(None if source_data is None else as_transactions(source_data))
    round_share = 1 / (math.ceil(options.samples / control.threads) + _ROUNDS_BESIDE_SAMPLES)
    study = Study.begin(data, options, control.stage(3 * round_share), source)
    sampler = study.sampler(control.stage(round_share))
    if control.seconds_left < math.inf:
        time_sample(study, sampler, control.threads, control.stage(round_share))
    sampling = control.stage(1 - round_share, of_rest=True)
    sums = run_samples(study, sampler, range(options.samples), sampling)
    return report(study, sums, control.stage(1))
