"""Run the benchmarks, and replace the tables of docs/results.md with their output.

    python benchmarks/update_results.py --data DIRECTORY [--rasa PYTHON] [SECTION...]

A section lies between `<!-- NAME: SCRIPT ARGUMENT... -->` and `<!-- end -->`. The script is in
benchmarks/ and prints Markdown. In its arguments, `$DATA` and `$RASA` stand for the options.
A section whose data is missing or whose script fails is named and left unchanged.
"""

import argparse
import os
import platform
import re
import shlex
import subprocess
import sys
from datetime import date
from pathlib import Path
from string import Template

ROOT_DIRECTORY = Path(__file__).resolve().parents[1]
SECTION_PATTERN = re.compile(
    r"^<!-- (?P<name>[\w-]+): (?P<command>[^\n]+?) -->\n(?P<body>.*?)^<!-- end -->$",
    re.MULTILINE | re.DOTALL,
)


class MissingInputError(Exception):
    """A section needs an option that was not given, or a path that does not exist."""


def expand_command(command, variables):
    """Return the words of `command`, with `variables` substituted.

    Raises:
        MissingInputError: A variable is undefined, or the path that it starts does not exist.
    """
    words = []
    for word in shlex.split(command):
        try:
            words.append(Template(word).substitute(variables))
        except KeyError as error:
            raise MissingInputError(f"it needs --{error.args[0].lower()}") from None
        if word.startswith("$") and not Path(words[-1]).exists():
            raise MissingInputError(f"{words[-1]} does not exist")
    return words


def run_section(command, variables, script_directory):
    """Run `command`, and return its output with a caption of the command, date and machine.

    Raises:
        MissingInputError: See `expand_command`.
        subprocess.CalledProcessError: The script failed.
    """
    script, *arguments = expand_command(command, variables)
    output = subprocess.check_output(
        [sys.executable, script_directory / script, *arguments],
        cwd=ROOT_DIRECTORY,
        env=os.environ | {"PYTHONUTF8": "1"},
        encoding="utf-8",
    )
    machine = f"{os.process_cpu_count()} {platform.machine()} cores"
    caption = f"`{command}`, {date.today()}, Python {platform.python_version()}, {machine}"
    return f"\n{output.strip()}\n\n<sub>{caption}</sub>\n"


def find_sections(page_path):
    """Return the match of `SECTION_PATTERN` for each section name in the file at `page_path`."""
    matches = SECTION_PATTERN.finditer(page_path.read_text(encoding="utf-8"))
    return {match["name"]: match for match in matches}


def replace_section(page_path, name, body):
    """Replace the body of section `name` in the file at `page_path`."""
    match = find_sections(page_path)[name]
    start, end = match.span("body")
    page_path.write_text(match.string[:start] + body + match.string[end:], encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="by default every section")
    parser.add_argument("--data", type=Path, help="the directory with the downloads and splits")
    parser.add_argument("--rasa", type=Path, help="the Python of an environment with Rasa 3.6")
    parser.add_argument("--page", type=Path, default=ROOT_DIRECTORY / "docs/results.md")
    parser.add_argument("--scripts", type=Path, default=ROOT_DIRECTORY / "benchmarks")
    options = parser.parse_args()
    sections = find_sections(options.page)
    if unknown_names := [name for name in options.sections if name not in sections]:
        parser.error(f"SECTION must be one of {', '.join(sections)}, got {unknown_names[0]!r}")
    # Resolving symbolic links would leave the virtual environment of --rasa.
    paths = {"DATA": options.data, "RASA": options.rasa}
    variables = {name: path.absolute() for name, path in paths.items() if path}
    exit_status = 0
    for name in options.sections or sections:
        try:
            body = run_section(sections[name]["command"], variables, options.scripts.absolute())
        except MissingInputError as error:
            print(f"{name}: unchanged, as {error}", flush=True)
        except subprocess.CalledProcessError as error:
            print(f"{name}: unchanged, as its script exited with {error.returncode}", flush=True)
            exit_status = 1
        else:
            replace_section(options.page, name, body)
            print(f"{name}: updated", flush=True)
    return exit_status


if __name__ == "__main__":
    sys.exit(main())
