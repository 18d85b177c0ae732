"""The quick form of the benchmarks, in one process, so that models and data sets load once."""

import argparse
import gc
import sys
import time
from importlib import import_module
from pathlib import Path

_WITHOUT_DATA = ("ageing", "growth", "long_job", "odd_inputs", "queries", "secrets")
_WITH_DATA = (
    *("evidence", "cells", "digests", "cost", "speed", "quantization", "reading", "sizes"),
    *("ways_in", "fuzz"),
)


def run(name: str, *arguments: str) -> None:
    start = time.monotonic()
    print(f"\n== The benchmark {name}, in its quick form", flush=True)
    sys.argv = [name, "--quick", *arguments]
    import_module(f"benchmarks.{name}").main()
    print(f"\n{name} took {time.monotonic() - start:.0f} s.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder of data sets, which most benchmarks need")
    parser.add_argument("--postgres", metavar="URL", help="for the benchmark of load")
    parser.add_argument("--out", type=Path, default=Path("build/quick"), help="for JSON and plots")
    options = parser.parse_args()
    gc.set_threshold(100_000)  # collections would walk the data sets that are kept
    out = "--out", str(options.out)
    for name in _WITHOUT_DATA:
        run(name, *out)
    if options.data:
        for name in _WITH_DATA:
            run(name, *out, "--data", options.data)
        if options.postgres:
            run("load", *out, "--data", options.data, "--postgres", options.postgres)


if __name__ == "__main__":
    main()
