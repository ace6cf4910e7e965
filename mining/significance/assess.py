"""The whole test in one call."""

import math
from typing import Unpack

from mining.core.patterns import Patterns
from mining.core.query import control_from
from mining.core.transactions import Transactions
from mining.significance.options import SignificanceOptions
from mining.significance.pilot import time_sample
from mining.significance.report import report
from mining.significance.study import Study


def assess_significance(data: Transactions, **options: Unpack[SignificanceOptions]) -> Patterns:
    """Test the itemsets that a threshold finds, or `itemsets` named in advance, against randomized data.

    If the data holds no pattern, the chance that any row is `significant` is at most `alpha`.
    """
    control = control_from(options)
    study = Study.begin(data, options, control)
    sampler = study.sampler(control)
    if control.seconds_left < math.inf:
        time_sample(study, sampler, control.threads, control)
    return report(study, study.run(sampler, range(study.design.samples), control))
