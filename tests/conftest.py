from hypothesis import HealthCheck, settings

# Seeded, and with no deadline because the first example may compile a kernel.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# With kernels compiled, these take about a minute on two cores.
_QUICK = (
    "tests/mining/",
    "tests/service/test_findings.py",
    "tests/service/test_store.py",
    "tests/service/test_blocks.py",
)
_SLOW = (
    "classic",
    "calibration",
    "compiling",
    "portability",
    "public_data",
    "postgres",
    "test_expand",
    "test_mlxtend",
    "round_trips",
    "threads",
    "rules/test_search",
    "recommend_for",
    "test_summarize",
    "test_writers",
)


def pytest_itemcollected(item):
    if item.nodeid.startswith(_QUICK) and not any(word in item.nodeid for word in _SLOW):
        item.add_marker("quick")
