"""CPU time of child processes."""

import os
import resource
import subprocess
import sys

DIHANA_COMMAND = (sys.executable, "-m", "dihana_dm")
SINGLE_THREAD_ENVIRONMENT = os.environ | {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TF_INTER_OP_PARALLELISM_THREADS": "1",
    "TF_INTRA_OP_PARALLELISM_THREADS": "1",
    "RASA_TELEMETRY_ENABLED": "false",
}
"""Idle threads of numerical libraries spin, which would count as CPU time."""


def time_command(command, directory=None, allowed_statuses=(0,), stdin_text=""):
    """Run `command` in `directory` with the input `stdin_text`, and return its CPU seconds.

    Raises:
        SystemExit: With the command's error output, if its status is not in `allowed_statuses`.
    """
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run(
        command,
        input=stdin_text,
        cwd=directory,
        env=SINGLE_THREAD_ENVIRONMENT,
        capture_output=True,
        text=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if result.returncode not in allowed_statuses:
        sys.exit(f"{' '.join(map(str, command))} exited with {result.returncode}\n{result.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
