"""PostgreSQL, Redis and SeaweedFS, each on loopback, with a password and without telemetry."""

import http.client
import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from likewise_cli.cluster.processes import LOOPBACK, Process, find_program, free_port
from likewise_runtime.errors import FailedPrecondition

BUCKET = "likewise"


def postgres(folder: Path) -> Process:
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    programs = Path(find_program("initdb", "PostgreSQL", *debian)).resolve().parent
    home = _private(folder / "postgres")
    password = _secret(home)
    as_user = _hand_to_postgres_user(home) if os.geteuid() == 0 else []
    if not (home / "data" / "PG_VERSION").exists():
        create = [*as_user, str(programs / "initdb"), "-D", str(home / "data"), "-U", "likewise"]
        create += ["--auth=scram-sha-256", f"--pwfile={home / 'secret'}"]
        create += ["--encoding=UTF8", "--no-locale", "--no-sync"]
        done = subprocess.run(create, capture_output=True, text=True, check=False, cwd="/")
        if done.returncode:
            raise FailedPrecondition(f"PostgreSQL cannot use {home}: {done.stderr.strip()}")
    port = str(free_port())
    command = [*as_user, str(programs / "postgres"), "-D", str(home / "data"), "-h", LOOPBACK]
    command += ["-p", port, "-c", "unix_socket_directories=", "-c", "max_connections=400"]
    probe = [str(programs / "pg_isready"), "-q", "-h", LOOPBACK, "-p", port, "-U", "likewise"]
    url = f"postgresql://likewise:{password}@{LOOPBACK}:{port}/postgres"
    return Process(
        "postgres",
        command,
        folder / "logs" / "postgres.log",
        lambda: subprocess.run(probe, check=False).returncode == 0,
        provides={"LIKEWISE_DATABASE_URL": url},
        stop_signal=signal.SIGINT,
        options={"cwd": "/"},
    )


def _hand_to_postgres_user(home: Path) -> list[str]:
    """Returns the start of a command that runs as that user.

    Popen's `user` would need a full fork, in which gRPC's threads start again and can crash.
    """
    try:
        user = pwd.getpwnam("postgres")
    except KeyError:
        raise FailedPrecondition(
            "PostgreSQL will not run as root, and there is no user postgres; run as another user"
        ) from None
    for path in (home, home / "secret"):
        shutil.chown(path, user.pw_uid, user.pw_gid)
    setpriv = find_program("setpriv", "util-linux, or run as another user than root")
    return [setpriv, f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]


def redis(folder: Path) -> Process:
    """Keeps nothing on disk, so every restart is also a flush."""
    program = find_program("redis-server", "Redis")
    home, port = _private(folder / "redis"), free_port()
    password = _secret(home)
    lines = [f"bind {LOOPBACK}", f"port {port}", f"requirepass {password}", 'save ""']
    (home / "redis.conf").write_text("\n".join(lines))

    def is_ready() -> bool:
        with socket.create_connection((LOOPBACK, port), 2) as connection:
            connection.sendall(f"AUTH {password}\r\n".encode())
            return connection.recv(16).startswith(b"+OK")

    return Process(
        "redis",
        [program, str(home / "redis.conf")],
        folder / "logs" / "redis.log",
        is_ready,
        provides={"LIKEWISE_REDIS_URL": f"redis://:{password}@{LOOPBACK}:{port}/0"},
        options={"cwd": home},
    )


def seaweed(folder: Path) -> Process:
    program = find_program("weed", "SeaweedFS")
    home = _private(folder / "seaweed")
    key = {"accessKey": "likewise", "secretKey": _secret(home)}
    actions = ["Admin", "Read", "Write", "List"]
    identity = {"name": "likewise", "credentials": [key], "actions": actions}
    (home / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {part: free_port() for part in ("master", "volume", "filer", "s3")}
    command = [program, "server", "-dir=.", f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}", "-s3"]
    for part, port in ports.items():
        command += [f"-{part}.port={port}", f"-{part}.port.grpc={free_port()}"]
    command += ["-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024"]
    command += ["-volume.max=0", "-volume.preStopSeconds=0", "-volume.minFreeSpace=100MiB"]
    command += ["-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.iam=false"]
    command += ["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]

    def is_ready() -> bool:
        """A file written through the filer makes the bucket, and proves that volumes exist."""
        written = _status(ports["filer"], "PUT", f"/buckets/{BUCKET}/ready", b"ready")
        return written == 201 and _status(ports["s3"], "GET", "/status") == 200

    return Process(
        "s3",
        command,
        folder / "logs" / "s3.log",
        is_ready,
        provides={
            "LIKEWISE_BLOB_URL": f"s3://{BUCKET}/blobs",
            "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{ports['s3']}",
            "AWS_ACCESS_KEY_ID": key["accessKey"],
            "AWS_SECRET_ACCESS_KEY": key["secretKey"],
            "AWS_REGION": "us-east-1",
        },
        environment={"PATH": os.defpath, "HOME": str(home), "TMPDIR": str(home)},
        options={"cwd": home},
    )


def _status(port: int, method: str, path: str, body: bytes | None = None) -> int:
    connection = http.client.HTTPConnection(LOOPBACK, port, timeout=30)
    try:
        connection.request(method, path, body)
        return connection.getresponse().status
    finally:
        connection.close()


def _private(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder


def _secret(folder: Path) -> str:
    file = folder / "secret"
    if not file.exists():
        file.write_text(secrets.token_hex(24))
    return file.read_text()
