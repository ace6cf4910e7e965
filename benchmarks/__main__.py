"""Runs the benchmarks one after another, each in a process of its own, and prints Markdown.

Usage: python -m benchmarks [TOPIC ...] [FIMI_FILE:MIN_COUNT ...]
"""

import subprocess
import sys

from benchmarks.harness import hardware

TOPICS = (
    "kernels",
    "wide",
    "detours",
    "service",
    "paging",
    "ingest",
    "appending",
    "scale",
    "spreading",
    "fleet",
    "rules",
    "recommend",
    "frames",
    "significance",
    "calibration",
    "findings",
    "classic",
    "crowd",
    "stopping",
    "soak",
    "tour",
)


def main(arguments: list[str]) -> None:
    files = [argument for argument in arguments if ":" in argument]
    topics = [argument for argument in arguments if argument not in files] or (
        ["kernels"] if files else TOPICS
    )
    if unknown := set(topics) - set(TOPICS):
        raise SystemExit(
            f"No benchmark is called {', '.join(sorted(unknown))}. Choose from {', '.join(TOPICS)}."
        )
    print(hardware(), flush=True)
    failed = []
    for topic in topics:
        print(f"\n## {topic}", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{topic}", *(files if topic == "kernels" else [])]
        if subprocess.run(command, check=False).returncode:
            failed.append(topic)
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")


main(sys.argv[1:])
