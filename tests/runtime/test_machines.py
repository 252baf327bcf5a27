"""Machines that are not as expected: without their GPU, behind a proxy, or not Linux."""

import ctypes
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import pytest
import torch

from likewise_cli.cluster.processes import free_port
from likewise_cli.recovery.probes import probes
from likewise_embedding import workers
from likewise_embedding.torchserve.handler import _take_gpu
from likewise_runtime.compute.gpus import gpu_here
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.settings import Settings
from tests.programs import run_likewise


def python(code, *arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-c", code, *map(str, arguments)],
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def test_without_the_gpu_that_is_required_nothing_starts(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("LIKEWISE_REQUIRE_GPU", "true")
    done = run_likewise(tmp_path / "home", "ray", "start", code=1)
    assert done.stderr.startswith("Error: no GPU can be used: ")
    assert "gpu" in dict(probes(Settings()))
    if not torch.cuda.is_available():
        with pytest.raises(FailedPrecondition, match="no GPU"):
            _take_gpu(0)


def test_each_cause_of_a_missing_gpu_is_named(monkeypatch):
    def failing(error):
        def fail(*_, **__):
            raise error

        return fail

    monkeypatch.setattr(torch.version, "cuda", None)
    with pytest.raises(FailedPrecondition, match="has no CUDA"):
        gpu_here()
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(ctypes, "CDLL", failing(OSError()))
    with pytest.raises(FailedPrecondition, match="/usr/local/nvidia/lib64"):
        gpu_here()
    monkeypatch.setattr(ctypes, "CDLL", str)
    monkeypatch.setattr(torch, "ones", failing(RuntimeError("The driver is too old.\nMore.")))
    with pytest.raises(FailedPrecondition, match=r"too old\. .* driver 580 or later"):
        gpu_here()


def test_a_torchserve_worker_computes_on_the_gpu_that_it_was_dealt(monkeypatch):
    """CUDA is a stand-in here, since this takes a machine with several GPUs."""
    chosen = [0]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: chosen[-1])
    monkeypatch.setattr("likewise_embedding.torchserve.handler.gpu_here", str)
    _take_gpu(2)
    assert workers.best_device()[0] == torch.device("cuda", 2)


def test_a_worker_keeps_to_one_core_and_binds_no_other_thread():
    def in_a_new_thread(prepare):
        counts = []
        thread = threading.Thread(
            target=lambda: counts.extend([prepare(), torch.get_num_threads()])
        )
        thread.start()
        thread.join()
        return counts[1]

    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        assert (in_a_new_thread(workers._keep_to_one_core), in_a_new_thread(bool)) == (1, 3)
    finally:
        torch.set_num_threads(before)


def test_calls_between_services_do_not_go_through_a_proxy(system):
    # gRPC would hand this name to the proxy, which is a port that answers nobody.
    target = system.address.replace("127.0.0.1", "dns:///LOCALHOST")
    code = """
import sys
from grpc_health.v1 import health_pb2, health_pb2_grpc
from likewise_runtime.rpc.channels import peer_channel
from likewise_runtime.settings import Settings
stub = health_pb2_grpc.HealthStub(peer_channel(sys.argv[1], Settings()))
stub.Check(health_pb2.HealthCheckRequest(), timeout=60)
"""
    others = {name: text for name, text in os.environ.items() if "proxy" not in name.lower()}
    caller = python(code, target, env=others | {"https_proxy": f"http://127.0.0.1:{free_port()}"})
    assert (caller.communicate()[1], caller.returncode) == ("", 0)


def test_rays_relay_stops_quietly_in_the_middle_of_its_work():
    code = """
import asyncio, signal, sys, types
from likewise_cli.cluster.ray_node import let_out
signal.signal(signal.SIGTERM, signal.default_int_handler)
node = types.SimpleNamespace(poll=lambda: None)
assert asyncio.run(let_out(node, int(sys.argv[1]), "127.0.0.1", int(sys.argv[2])))
"""

    def flood():
        ray.accept()[0].close()
        with ray.accept()[0] as connection, suppress(OSError):
            while True:
                connection.sendall(bytes(1 << 20))

    with socket.create_server(("127.0.0.1", 0)) as ray, socket.socket() as client:
        threading.Thread(target=flood, daemon=True).start()
        relay = python(code, ray.getsockname()[1], port := free_port())
        while client.connect_ex(("127.0.0.1", port)) and relay.poll() is None:
            threading.Event().wait(0.1)
        client.recv(1)
        relay.terminate()
        with suppress(ConnectionError):
            while client.recv(1 << 20):
                pass
    assert (relay.communicate()[1], relay.returncode) == ("", 0)


def test_on_windows_the_program_points_to_wsl():
    program = python("import sys; sys.platform = 'win32'; import likewise_cli.main")
    (line,) = program.communicate()[1].splitlines()
    assert ("WSL" in line, program.returncode) == (True, 1)
