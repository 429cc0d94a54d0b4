"""Reads a whole project."""

from dataclasses import dataclass
from pathlib import Path

from dihana_dm.corpus.files import CorpusFile
from dihana_dm.errors import InputError
from dihana_dm.rasa.core.events import Story
from dihana_dm.rasa.domain import Domain
from dihana_dm.rasa.project.config_reader import read_config
from dihana_dm.rasa.project.domain_reader import DOMAIN_KEYS, DomainReader
from dihana_dm.rasa.project.example_reader import NluData, read_nlu_section
from dihana_dm.rasa.project.files import YAML_SUFFIXES, find_project_files
from dihana_dm.rasa.project.story_reader import StoryReader
from dihana_dm.rasa.project.yaml_reader import Location, Node, Notice, parse_yaml
from dihana_dm.utils.files import StrPath

_DATA_KEYS = "version", "nlu", "stories", "rules"
_DEPLOYMENT_MESSAGES = {
    "endpoints": "is not used; see `actions=` and `serve --store`",
    "credentials": "is not used; the service has only the REST channel",
}


@dataclass(kw_only=True)
class Project:
    """The content of a project.

    Attributes:
        name: The name of its directory or archive.
        domain, nlu_data, stories, rules: Its training data.
        dimensions: The Duckling dimensions that it extracts.
        action_locations: Where the domain declares each custom action.
        story_locations: Where each story is, by its `source`.
        notices: What is not reproduced as Rasa does it.
        test_files: The files with test stories, which training never parses.
        paths: The files on disk that it was read from.
    """

    name: str
    domain: Domain
    nlu_data: NluData
    stories: list[Story]
    rules: list[Story]
    dimensions: list[str]
    action_locations: dict[str, Location]
    story_locations: dict[str, Location]
    notices: list[Notice]
    test_files: dict[str, CorpusFile]
    paths: list[str]

    def read_test_stories(self) -> list[Story]:
        """Return the test stories, or raise `InputError` if a file is invalid."""
        reader = StoryReader(self.domain, self.notices)
        return [
            story
            for name, file in self.test_files.items()
            for story in reader.read_stories(parse_project_file(name, file).get_child("stories"))
        ]


def read_project(path: StrPath) -> Project:
    """Read the Rasa project in the directory or archive at `path`.

    Raises:
        InputError: If `path` has no domain, or a file is invalid. The message names the line.
    """
    if not (files := find_project_files(path)):
        raise InputError(f"{path}: not a Rasa project: it has no domain.yml or domain directory")
    notices: list[Notice] = []
    test_files: dict[str, CorpusFile] = {}
    documents, config = [], None
    for name, file in files.items():
        directory, stem = name.partition("/")[0] if "/" in name else "", Path(name).stem
        is_yaml = name.lower().endswith(YAML_SUFFIXES)
        if directory == "tests" or stem.startswith("test_"):
            test_files |= {name: file} if is_yaml else {}
        elif not is_yaml:
            if directory == "data" and stem.lower() != "readme":
                message = "only YAML is read; convert training data with `rasa data convert`"
                notices.append(Notice(Location(name, 1), message))
        elif directory or stem == "domain":
            documents.append(parse_project_file(name, file))
        elif stem == "config":
            config = parse_project_file(name, file)
        elif stem in _DEPLOYMENT_MESSAGES:
            notices.append(Notice(Location(name, 1), f"the file {_DEPLOYMENT_MESSAGES[stem]}"))
    domain_reader = DomainReader(documents, notices)
    domain, nlu_data, stories, rules = domain_reader.domain, NluData(), [], []
    dimensions = read_config(config, domain, notices) if config else []
    story_reader = StoryReader(domain, notices)
    for document in documents:
        if document.value is None:
            notices.append(Notice(document.location, "the file is empty"))
        notices += document.find_unknown_keys((*_DATA_KEYS, *DOMAIN_KEYS), "the file")
        read_nlu_section(document.get_child("nlu"), nlu_data, notices)
    for example in nlu_data.examples:
        domain.intents.setdefault(example.intent.partition("/")[0], None)
    for document in documents:
        stories += story_reader.read_stories(document.get_child("stories"))
        rules += story_reader.read_stories(document.get_child("rules"))
    if not (stories or rules):
        raise InputError(f"{path}: the project has no stories or rules in YAML files under data/")
    is_directory = Path(path).is_dir()
    return Project(
        name=Path(path).resolve().name.partition(".")[0] or "rasa",
        domain=domain,
        nlu_data=nlu_data,
        stories=stories,
        rules=rules,
        dimensions=dimensions,
        action_locations=domain_reader.action_locations,
        story_locations=story_reader.story_locations,
        notices=notices,
        test_files=test_files,
        paths=[file.location for file in files.values()] if is_directory else [str(path)],
    )


def parse_project_file(name: str, file: CorpusFile) -> Node:
    """Return the YAML in `file`, or raise `InputError` with its `name` and the line."""
    return parse_yaml("".join(line for _, line in file.iter_raw_lines()), name)
