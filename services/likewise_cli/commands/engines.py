"""`likewise torchserve` and `likewise ray`: the programs that embed and train for a cluster."""

from pathlib import Path

import click

from likewise_cli.groups import cli

_PORT = click.IntRange(1, 65535)

workers_option = click.option(
    "--workers", type=click.IntRange(1), default=1, show_default=True, help="One for each GPU."
)


@cli.command()
def gpu() -> None:
    """Name the GPU that PyTorch computes on here, or say why there is none and exit with 1."""
    from likewise_runtime.compute.gpus import gpu_here

    click.echo(gpu_here())


@cli.group()
def torchserve() -> None:
    """Serve the models with TorchServe."""


@torchserve.command()
@click.option("--output", "-o", required=True, type=click.Path(file_okay=False, path_type=Path))
@workers_option
def archive(output: Path, workers: int) -> None:
    """Build the model archive, likewise.mar, in the folder OUTPUT."""
    from likewise_embedding.torchserve.archive import build_archive
    from likewise_runtime.settings import load_settings

    click.echo(build_archive(load_settings(), output, workers))


@torchserve.command("start")
@click.option("--port", type=_PORT, default=8080, show_default=True)
@workers_option
@click.option(
    "--queue",
    type=click.IntRange(1),
    default=32,
    show_default=True,
    help="Requests that may wait. Beyond that, callers are told to slow down.",
)
def start_torchserve(port: int, workers: int, queue: int) -> None:
    """Build the archive in LIKEWISE_HOME, and serve it on LIKEWISE_HOST until stopped.

    It asks for no key. Let only the embedding service reach it.
    """
    from likewise_cli.cluster.processes import free_port
    from likewise_embedding.torchserve.archive import build_archive
    from likewise_embedding.torchserve.server import run_torchserve
    from likewise_runtime.compute.gpus import require_gpu
    from likewise_runtime.settings import load_settings

    settings = load_settings()
    if settings.require_gpu:
        require_gpu()
    built = build_archive(settings, settings.home / "model-store", workers)
    run_torchserve(built, settings.host, port, [free_port() for _ in range(4)], queue)


@cli.group()
def ray() -> None:
    """Train on Ray."""


@ray.command("start")
@click.option("--port", type=_PORT, default=10001, show_default=True, help="For the services.")
@click.option("--cpus", type=click.IntRange(1), help="[default: all]")
def start_ray(port: int, cpus: int | None) -> None:
    """Run a Ray of one node until stopped, reached at ray://LIKEWISE_HOST:PORT.

    It and the services need the same RAY_AUTH_TOKEN. For more nodes, use KubeRay.
    """
    from likewise_cli.cluster.ray_node import run_ray
    from likewise_runtime.settings import load_settings

    run_ray(load_settings(), port, cpus)
