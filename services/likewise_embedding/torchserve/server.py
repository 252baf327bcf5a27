"""Runs TorchServe in the foreground, with only its inference API reachable."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from likewise_embedding.torchserve.wire import MODEL
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.rpc.exposure import LOOPBACK, joined

# By default it logs ten lines a request, to files as well.
_LOGGING = """<Configuration><Appenders><Console name="out">
<PatternLayout pattern="%d{ISO8601} %p %c: %m%n"/></Console></Appenders><Loggers>
<Logger name="MODEL_LOG" level="info"><RegexFilter regex=".*(Backend received|model_name).*"
onMatch="DENY" onMismatch="ACCEPT"/></Logger>
<Root level="warn"><AppenderRef ref="out"/></Root></Loggers></Configuration>
"""


def run_torchserve(archive: Path, host: str, port: int, spare_ports: list[int], queue: int) -> None:
    """Returns on Ctrl-C. TorchServe insists on four more ports, which stay on loopback."""
    management, metrics, grpc_inference, grpc_management = spare_ports
    properties = {
        "inference_address": f"http://{joined(host, port)}",
        "management_address": f"http://{LOOPBACK}:{management}",
        "metrics_address": f"http://{LOOPBACK}:{metrics}",
        "grpc_inference_address": LOOPBACK,
        "grpc_inference_port": grpc_inference,
        "grpc_management_address": LOOPBACK,
        "grpc_management_port": grpc_management,
        "job_queue_size": queue,
        "enable_metrics_api": "false",
        "disable_system_metrics": "true",
        "vmargs": "-Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:+ExitOnOutOfMemoryError",
    }
    programs = Path(sys.executable).parent
    with tempfile.TemporaryDirectory(prefix="ts-", ignore_cleanup_errors=True) as folder:
        Path(folder, "ts.properties").write_text(
            "".join(f"{k}={v}\n" for k, v in properties.items())
        )
        Path(folder, "log4j2.xml").write_text(_LOGGING)
        # Its own tokens run out after an hour, so the network has to keep others away.
        command = [str(programs / "torchserve"), "--start", "--foreground", "--disable-token-auth"]
        command += ["--ncs", "--ts-config", "ts.properties", "--model-store", str(archive.parent)]
        command += ["--models", f"{MODEL}={archive.name}", "--log-config", "log4j2.xml"]
        own = {"TMPDIR": folder, "TEMP": folder, "PATH": f"{programs}:{os.environ['PATH']}"}
        with subprocess.Popen(command, cwd=folder, env=os.environ | own) as launcher:
            try:
                launcher.wait()
            except KeyboardInterrupt:
                # The launcher would leave the JVM running.
                with suppress(OSError, ValueError):
                    os.kill(int(Path(folder, ".model_server.pid").read_text()), signal.SIGTERM)
                launcher.wait()
                return
    raise FailedPrecondition("TorchServe ended; its output above says why. It needs Java 17")
