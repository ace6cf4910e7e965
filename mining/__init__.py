"""Frequent itemset mining: arrays in, arrays out.

The names in `__init__.pyi` load on first use, so that a process which only reads files never imports Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
