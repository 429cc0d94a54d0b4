"""Split the public downloads in a data directory into training and test parts.

    python benchmarks/make_splits.py DATA [--output DIRECTORY]

Every fifth dialog, starting with the first, is in the test part. docs/results.md lists the
downloads. A split whose download is missing is named and skipped.
"""

import argparse
import io
import json
import sys
import tarfile
from copy import replace
from pathlib import Path

from dihana_dm import Dialog, DihanaError, Turn, read_corpus, write_corpus

TEST_INTERVAL = 5
SGD_DIRECTORY = "dstc8-schema-guided-dialogue"
SERVICES = ("Banks_1", "Homes_1", "Hotels_2", "Movies_1", "RentalCars_1", "Services_1")
SMALL_SERVICE = "Trains_1"
MULTI_SERVICE_FILE_NUMBERS = range(8, 12)
DECLARED_TASKS = {"dihana": "dihana"}
"""The bundled task of each corpus that has one."""


def get_split_path(directory, name, part):
    """Return the path of the `train` or `test` part of the corpus `name` in `directory`."""
    return directory / f"{name}-{part}.{'tar.xz' if name == SMALL_SERVICE else 'jsonl'}"


def read_split(directory, name, part):
    """Return the corpus at `get_split_path(directory, name, part)`."""
    service = name if name == SMALL_SERVICE else None
    return read_corpus(get_split_path(directory, name, part), service=service)


def split_dialogs(dialogs):
    """Return the `train` and `test` parts of the sequence `dialogs`, by name."""
    train = [dialog for index, dialog in enumerate(dialogs) if index % TEST_INTERVAL]
    return {"train": train, "test": list(dialogs[::TEST_INTERVAL])}


def remove_annotations(dialog):
    """Return `dialog` without the states, results and n-best lists, which Rasa cannot use."""
    turns = (
        Turn(replace(turn.user, hypotheses=None, transcripts=None), turn.answer, turn.answer_text)
        for turn in dialog.turns
    )
    return Dialog(tuple(turns), dialog.id, dialog.group, today=dialog.today)


def write_frame_splits(name, dialogs, output_directory):
    """Write `splits/NAME-train.jsonl` and `splits/NAME-test.jsonl` in `output_directory`."""
    for part, selection in split_dialogs([*map(remove_annotations, dialogs)]).items():
        write_corpus(selection, output_directory / f"splits/{name}-{part}.jsonl")


def write_sgd_splits(dialogs, schema_path, prefix):
    """Write `dialogs` to `PREFIX-train.tar.xz` and `PREFIX-test.tar.xz`, in the owners' format."""
    services = {service for dialog in dialogs for service in dialog["services"]}
    schema = [
        entry for entry in json.loads(schema_path.read_bytes()) if entry["service_name"] in services
    ]
    for part, selection in split_dialogs(dialogs).items():
        files = {
            "schema.json": json.dumps(schema).encode(),
            "dialogues_001.json": json.dumps(selection).encode(),
        }
        with tarfile.open(f"{prefix}-{part}.tar.xz", "w:xz", preset=1) as archive:
            for file_name, content in files.items():
                member = tarfile.TarInfo(file_name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


def iter_sgd_dialogs(paths):
    """Yield the JSON object of each dialog in the Schema-Guided files at `paths`."""
    for path in paths:
        yield from json.loads(path.read_bytes())


def split_dihana(directory, output_directory):
    """Split the DIHANA transcripts of MIAM's training and development files."""
    corpus = read_corpus(directory / "train.csv") + read_corpus(directory / "dev.csv")
    write_frame_splits("dihana", corpus, output_directory)


def split_movies(directory, output_directory):
    """Split the whole of sim-M."""
    parts = (read_corpus(directory / f"{part}.json") for part in ("train", "dev", "test"))
    write_frame_splits("movies", [dialog for part in parts for dialog in part], output_directory)


def split_dstc2(directory, output_directory):
    """Split DSTC2's training calls, and also write them whole, with n-best lists and states."""
    call_paths = (directory / "scripts/config/dstc2_train.flist").read_text().split()
    call_ids = {Path(path).name for path in call_paths}
    dialogs = [dialog for dialog in read_corpus(directory / "data") if dialog.id in call_ids]
    write_corpus(dialogs, output_directory / "splits/dstc2-annotated.jsonl")
    write_frame_splits("dstc2", dialogs, output_directory)


def split_services(directory, services, output_directory):
    """Split the single-service dialogs of each of `services`."""
    dialogs_by_services = {(service,): [] for service in services}
    for dialog in iter_sgd_dialogs(sorted(directory.glob("dialogues_*.json"))):
        dialogs_by_services.get(tuple(dialog["services"]), []).append(dialog)
    for (service,), dialogs in dialogs_by_services.items():
        if not dialogs:
            raise DihanaError(f"{directory} has no dialog of the service {service}")
        write_sgd_splits(dialogs, directory / "schema.json", output_directory / service)


def split_small_service(directory, output_directory):
    """Split `SMALL_SERVICE`, on which Rasa can train a whole bot in minutes."""
    split_services(directory, [SMALL_SERVICE], output_directory / "splits")


def split_six_services(directory, output_directory):
    """Split each of `SERVICES`."""
    split_services(directory, SERVICES, output_directory / "sgd-services")


def split_multi_service(directory, output_directory):
    """Split the dialogs of the files with `MULTI_SERVICE_FILE_NUMBERS`."""
    paths = (directory / f"dialogues_{number:03}.json" for number in MULTI_SERVICE_FILE_NUMBERS)
    dialogs = list(iter_sgd_dialogs(paths))
    prefix = output_directory / "sgd-services/multi-service"
    write_sgd_splits(dialogs, directory / "schema.json", prefix)


SPLITTER_BY_DOWNLOAD = {
    "dihana": split_dihana,
    "sim-M": split_movies,
    "dstc2_traindev": split_dstc2,
    f"{SGD_DIRECTORY}/test": split_small_service,
    f"{SGD_DIRECTORY}/train": split_six_services,
    f"{SGD_DIRECTORY}/dev": split_multi_service,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the directory with the downloads")
    parser.add_argument("--output", type=Path, help="by default the data directory")
    options = parser.parse_args()
    output_directory = options.output or options.data
    for name in "splits", "sgd-services":
        (output_directory / name).mkdir(parents=True, exist_ok=True)
    for download, split_download in SPLITTER_BY_DOWNLOAD.items():
        if not (options.data / download).is_dir():
            print(f"{download}: skipped, as {options.data / download} is not a directory")
            continue
        try:
            split_download(options.data / download, output_directory)
        except (DihanaError, OSError) as error:
            sys.exit(f"{download}: {error}")
        print(f"{download}: split", flush=True)


if __name__ == "__main__":
    main()
