"""Runs the module named by the first argument, as `python -m` would, with the service on the path."""

import runpy
import sys

from itemsmith import put_service_first

if __name__ == "__main__":
    put_service_first()
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
