"""A real PostgreSQL server, started from the system's installation."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

PASSWORD = "s3cret-pw"


class PostgresqlServer:
    """A server on a free local port, with password authentication."""

    def __init__(self, binary_directory, directory):
        self._binary_directory, self._directory = binary_directory, directory
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        self.url = f"postgresql://bot:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        if self._user:
            shutil.chown(directory, self._user)
        (directory / "password").write_text(PASSWORD)
        options = "--no-sync -U bot -A scram-sha-256 --pwfile password -E UTF8 --locale C.UTF-8"
        self._run_program("initdb", "-D", "data", *options.split())

    def start(self):
        options = f"-F -p {self.port} -h 127.0.0.1 -k {self._directory}"
        self._run_program("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self._run_program("pg_ctl", "stop", "-w", "-D", "data", "-m", "fast")

    def _run_program(self, name, *arguments):
        subprocess.run(
            [self._binary_directory / name, *arguments],
            cwd=self._directory,
            user=self._user,
            stdout=subprocess.DEVNULL,
            check=True,
        )


@pytest.fixture(scope="session")
def postgresql():
    pytest.importorskip("psycopg")
    programs = [shutil.which("initdb"), *glob.glob("/usr/lib/postgresql/*/bin/initdb")]
    if not (initdb := next(filter(None, programs), None)):
        pytest.skip("PostgreSQL is not installed")
    # Other users cannot enter pytest's temporary directory.
    with tempfile.TemporaryDirectory() as directory:
        server = PostgresqlServer(Path(initdb).resolve().parent, Path(directory))
        server.start()
        yield server
        server.stop()
