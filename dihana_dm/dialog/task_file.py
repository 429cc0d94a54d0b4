"""Reading and writing TOML task files."""

from collections.abc import Iterable
from copy import replace
from pathlib import Path
from unicodedata import normalize

from dihana_dm.bundled import CORPORA
from dihana_dm.dialog.domain import SEPARATOR
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.task_data import task_from_data, task_to_data
from dihana_dm.dialog.task_values import TaskError
from dihana_dm.errors import InputError
from dihana_dm.utils import file_kinds
from dihana_dm.utils.files import StrPath, open_atomic_writer, read_text
from dihana_dm.utils.validation import suggest_name


def read_task(source: Task | StrPath) -> Task:
    """Read and validate a task.

    Args:
        source: The name of a bundled task (`"dihana"`), the path of a TOML file, or a `Task`,
            which is returned unchanged.

    Returns:
        The task, with the paths of its language files resolved relative to the task file.

    Raises:
        InputError: If the file is missing or invalid. The message names the line.
    """
    if isinstance(source, Task):
        return source
    import tomli  # tomllib supports TOML 1.1 only from Python 3.15

    bundled_paths = {path.stem: path for path in CORPORA.glob("*.toml")}
    path = bundled_paths.get(str(source).lower(), Path(source))
    if not path.exists():
        raise InputError(f"{source}: no such task file{suggest_name(str(source), bundled_paths)}")
    # Text pasted from a web page may contain no-break spaces and decomposed accents.
    text = normalize("NFC", read_text(path)).replace("\xa0", " ")
    try:
        if not (data := tomli.loads(text)):
            raise InputError(f"{path}: the task file is empty")
        has_name = any(key.strip().lower() == "name" for key in data)
        task = task_from_data(data if has_name else {"name": path.stem, **data})
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
    except TaskError as error:
        raise InputError(f"{path}, line {_find_line_number(error.keys, text)}: {error}") from error
    languages = {
        language: {kind: str((path.parent / file).resolve()) for kind, file in files.items()}
        for language, files in task.languages.items()
    }
    return replace(task, languages=languages)


def write_task(task: Task, path: StrPath, sources: Iterable[StrPath] = ()) -> None:
    """Write `task` to the TOML file `path`. An inferred task is read back as a declared task.

    The file is no more readable than `sources`, the files that the task was inferred from.

    Raises:
        InputError: If the file cannot be written, or exists and is not a task file.
    """
    import tomli_w

    with open_atomic_writer(path, file_kinds.TASK, sources) as file:
        tomli_w.dump(task_to_data(task), file)


def _find_line_number(keys: tuple[str, ...], text: str) -> int:
    """Locate the key path `keys` by text search, because the TOML parser reports no positions."""
    lines = [line.partition("#")[0] for line in text.split("\n")]
    domain, _, local_name = "".join(keys[1:2]).partition(SEPARATOR)
    if local_name and f"domains.{domain}" in text:  # the entry is in the table of its domain
        keys = f"domains.{domain}", keys[0], local_name
    line_index = 0
    for key in keys:
        matches = (index for index in range(line_index, len(lines)) if key in lines[index])
        line_index = next(matches, line_index)
    return line_index + 1
