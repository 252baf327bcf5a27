"""`make chaos`."""

import argparse
import signal
import statistics
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.chaos import insistence, run
from benchmarks.chaos.network import Network
from benchmarks.chaos.upgrade import FROM_BELOW, Upgrade
from likewise_cli.cluster.local import ENGINES, STORES, LocalCluster, scratch_folder


def main() -> None:
    parser = argparse.ArgumentParser(description="Breaks or upgrades a cluster under load.")
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without", action="append", default=[], choices=["torchserve", "ray"])
    parser.add_argument("--only", nargs="+", metavar="KIND", help="such as: ray ray-worker")
    parser.add_argument("--replicas", type=int, default=2)
    parser.add_argument("--encoder-seconds", type=float, default=120, help="0 keeps the encoders")
    parser.add_argument(
        "--upgrade",
        choices=["from-below", "from-above"],
        help="start on the latest release, and first upgrade the services in this order",
    )
    parser.add_argument("--keep", type=Path, help="a folder that keeps the cluster's logs and data")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    launchers = [*STORES, *(ENGINES[name] for name in ENGINES if name not in arguments.without)]
    settings = {"LIKEWISE_LEASE_SECONDS": "6", "OMP_NUM_THREADS": "1"}
    settings["LIKEWISE_ALLOW_NETWORKS"] = "127.0.0.1"
    # TorchServe and Ray have no replicas to be replaced in turn.
    if arguments.upgrade:
        launchers = [*STORES]
    with ExitStack() as stack:
        folder = (arguments.keep or stack.enter_context(scratch_folder())).absolute()
        cluster = LocalCluster(folder, launchers, replicas=arguments.replicas, settings=settings)
        network, upgrade = stack.enter_context(Network()), None
        network.wire(cluster)
        if arguments.upgrade:
            order = FROM_BELOW if arguments.upgrade == "from-below" else FROM_BELOW[::-1]
            upgrade = Upgrade(cluster, folder / "released", order)
        report = run(
            stack.enter_context(cluster),
            arguments.faults,
            arguments.seed,
            arguments.only,
            partial(print, file=sys.stderr),
            network=network,
            upgrade=upgrade,
            encoder_seconds=arguments.encoder_seconds,
        )

    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items()))

    print(f"{report.faults.total()} faults in {report.seconds:.0f} s: {listed(report.faults)}")
    print(f"Acknowledged: {listed(report.acknowledged)}")
    for down, seconds in report.answers_while_down.items():
        times = f"median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s"
        print(f"Answers while {down} was down: {len(seconds)}, {times}")
    waits = {work: round(seconds) for work, seconds in report.longest_waits.items()}
    print(f"Longest waits, in seconds: {listed(waits)}")
    for message, count in insistence.version_refusals.items():
        print(f"Refused {count} times while versions differed: {message}")
    print(f"Caught up {report.seconds_to_converge:.0f} s after the last request")
    print("\n".join(report.problems) or "Nothing was lost or doubled, and all services agree.")
    sys.exit(bool(report.problems))


main()
