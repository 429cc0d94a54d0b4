"""The corpora of `versus_rasa.py`, and Rasa's models for them, which are trained only once."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

import yaml
from make_splits import DECLARED_TASKS, SMALL_SERVICE, get_split_path, read_split
from processes import DIHANA_COMMAND, time_command
from rasa_export import build_project_files, convert_corpus

from dihana_dm import DialogManager

DEFAULT_EPOCH_COUNT = 100
FRAME_POLICIES = ("MemoizationPolicy", "TEDPolicy")
FIND_RASA_SCRIPT = "import importlib.util; print(importlib.util.find_spec('rasa').origin)"


@dataclass
class Comparison:
    """One corpus, with a model of each side.

    Attributes:
        name: The corpus. `SMALL_SERVICE` gets a whole bot, and the others a policy.
        splits_directory: The output of `make_splits.py`.
        rasa_python: The interpreter of Rasa's environment.
        epoch_count: The epochs of each of Rasa's networks.
    """

    name: str
    splits_directory: Path
    rasa_python: Path
    epoch_count: int

    @classmethod
    def from_argument(cls, text, splits_directory, rasa_python):
        """Return the comparison for `text`, which is NAME or NAME:EPOCHS."""
        name, _, epochs = text.partition(":")
        return cls(name, splits_directory, rasa_python, int(epochs or DEFAULT_EPOCH_COUNT))

    @property
    def has_nlu(self):
        return self.name == SMALL_SERVICE

    @property
    def input_kind(self):
        return "text" if self.has_nlu else "frames"

    @property
    def task_name(self):
        return DECLARED_TASKS.get(self.name)

    @property
    def directory(self):
        return self.splits_directory.parent / f"rasa-models/{self.name}-{self.epoch_count}-epochs"

    def read_part(self, part):
        """Return the `train` or `test` corpus."""
        return read_split(self.splits_directory, self.name, part)

    def train_dihana_model(self):
        """Run `dihana-dm train` with the defaults. Return the model's path and the CPU seconds."""
        self.directory.mkdir(parents=True, exist_ok=True)
        path = self.directory / "model.dm"
        options = ["--service", self.name] if self.has_nlu else []
        options += ["--task", self.task_name] if self.task_name else []
        corpus_path = get_split_path(self.splits_directory, self.name, "train")
        arguments = "train", corpus_path, "-o", path, *options
        return path, time_command([*DIHANA_COMMAND, *arguments])

    @cached_property
    def rasa_model(self):
        """The `path`, `seconds` and `date` of Rasa's model, and the `test` dialogs in its names."""
        record_path = self.directory / "training.json"
        if not record_path.exists():
            print(f"Training Rasa in {self.directory}, which takes minutes", file=sys.stderr)
            record_path.write_text(json.dumps(self._train_rasa_model()))
        return json.loads(record_path.read_text()) | {"path": self.directory / "models/bot.tar.gz"}

    def _train_rasa_model(self):
        train, test = self.read_part("train"), self.read_part("test")
        task = DialogManager(self.task_name, "nb", nlu=False, nlg=False).fit(train).task
        train, test = (convert_corpus(task, corpus, self.has_nlu) for corpus in (train, test))
        files = build_project_files(train, test, self.has_nlu)
        files["config.yml"] = yaml.safe_dump(self._build_rasa_config())
        (self.directory / "data").mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (self.directory / name).write_text(text, encoding="utf-8")
        # Rasa would reuse the components that an interrupted training cached.
        shutil.rmtree(self.directory / ".rasa", ignore_errors=True)
        arguments = ["--skip-validation"] if self.has_nlu else ["core"]
        arguments += ["--augmentation", "0", "--fixed-model-name", "bot"]
        seconds = time_command(
            [self.rasa_python, "-m", "rasa", "train", *arguments], self.directory
        )
        return {"seconds": seconds, "date": str(date.today()), "test": test}

    def _build_rasa_config(self):
        """Return Rasa's default configuration, seeded, and for frames without the other parts."""
        origin = subprocess.check_output([self.rasa_python, "-c", FIND_RASA_SCRIPT], text=True)
        path = Path(origin.strip()).parent / "engine/recipes/config_files/default_config.yml"
        config = yaml.safe_load(path.read_text()) | {"assistant_id": self.name}
        for component in config["pipeline"] + config["policies"]:
            if "epochs" in component:
                component |= {"epochs": self.epoch_count, "random_seed": 0}
            if component["name"] == "WhitespaceTokenizer":
                component |= {"intent_tokenization_flag": True, "intent_split_symbol": "+"}
        if self.has_nlu:
            return config
        policies = [policy for policy in config["policies"] if policy["name"] in FRAME_POLICIES]
        return config | {"pipeline": [], "policies": policies}
