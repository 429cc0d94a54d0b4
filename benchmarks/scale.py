"""CPU time and peak memory of the commands on a very large synthetic log with text.

    python benchmarks/scale.py [--turns 1000000] [--corpus FILE] [--commands train check evaluate]

synthetic_logs.py writes the log. `train` has the default settings, so it infers the task and learns
the tracker, the policy, the NLU and the NLG. Requires Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from markdown_tables import print_table
from processes import DIHANA_COMMAND, SINGLE_THREAD_ENVIRONMENT
from synthetic_logs import write_log

COMMAND_OPTIONS = {
    "train": ["-o", "model.dm"],
    "check": [],
    "evaluate": ["--policy", "nb", "--jobs", "1"],
}


def measure_command(arguments, directory):
    """Run `dihana-dm` in `directory`, and return its CPU seconds and its peak memory in GB."""
    with subprocess.Popen(
        [*DIHANA_COMMAND, *arguments],
        cwd=directory,
        env=SINGLE_THREAD_ENVIRONMENT,
        stdout=subprocess.DEVNULL,
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"dihana-dm {' '.join(arguments)} failed")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return usage.ru_utime + usage.ru_stime, peak_bytes / 1e9


def main():
    """Print one row for each command."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--turns", type=int, default=1_000_000)
    parser.add_argument("--corpus", type=Path, help="a log of that size, written if it is missing")
    parser.add_argument("--commands", choices=COMMAND_OPTIONS, nargs="+", default=["train"])
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        path = (options.corpus or Path(directory, "synthetic.jsonl")).resolve()
        if not path.exists():
            write_log(path, options.turns)
        for name in options.commands:
            seconds, peak = measure_command([name, str(path), *COMMAND_OPTIONS[name]], directory)
            megabytes = round(path.stat().st_size / 1e6)
            rows.append([f"`{name}`", options.turns, megabytes, round(seconds), f"{peak:.2f}"])
    print_table(["Command", "Turns", "File, MB", "CPU s", "Peak memory, GB"], rows)


if __name__ == "__main__":
    main()
