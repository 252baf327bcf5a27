"""`make chaos`."""

import argparse
import signal
import statistics
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.chaos import run
from likewise_cli.cluster.local import ENGINES, STORES, LocalCluster, scratch_folder


def main() -> None:
    parser = argparse.ArgumentParser(description="Kills the parts of a cluster under load.")
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without", action="append", default=[], choices=["torchserve", "ray"])
    parser.add_argument("--only", nargs="+", metavar="KIND", help="such as: ray ray-worker")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the cluster's logs and data")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    launchers = [*STORES, *(ENGINES[name] for name in ENGINES if name not in arguments.without)]
    settings = {"LIKEWISE_LEASE_SECONDS": "6", "OMP_NUM_THREADS": "1"}
    with ExitStack() as stack:
        folder = (arguments.keep or stack.enter_context(scratch_folder())).absolute()
        cluster = stack.enter_context(LocalCluster(folder, launchers, settings=settings))
        say = partial(print, file=sys.stderr)
        report = run(cluster, arguments.faults, arguments.seed, arguments.only, say)

    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items()))

    print(f"{report.faults.total()} faults in {report.seconds:.0f} s: {listed(report.faults)}")
    print(f"Acknowledged: {listed(report.acknowledged)}")
    for down, seconds in report.answers_while_down.items():
        times = f"median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s"
        print(f"Answers while {down} was down: {len(seconds)}, {times}")
    print(f"Caught up {report.seconds_to_converge:.0f} s after the last request")
    print("\n".join(report.problems) or "Nothing was lost or doubled, and all services agree.")
    sys.exit(bool(report.problems))


main()
