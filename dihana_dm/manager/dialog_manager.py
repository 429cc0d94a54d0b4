"""The dialog manager."""

import copy
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from dihana_dm.backends.protocol import Backend, get_name_lists
from dihana_dm.backends.reference import decode_backend, encode_backend, get_source_paths
from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.task_file import read_task
from dihana_dm.dialog.transaction import DEFAULT_ACTION_TIMEOUT
from dihana_dm.dialog.turn import TurnLike, UserTurn
from dihana_dm.errors import InputError, MissingActionWarning, ModelError, RasaImportWarning
from dihana_dm.manager.conversation import Conversation
from dihana_dm.pipeline import model_codec
from dihana_dm.pipeline.decision import Decision
from dihana_dm.pipeline.language import LanguageRegistry
from dihana_dm.pipeline.model import Model
from dihana_dm.pipeline.model_file import read_model, translate_load_errors, write_model
from dihana_dm.pipeline.offers import has_tables
from dihana_dm.pipeline.state import State
from dihana_dm.pipeline.turn_pipeline import StateLike, TurnPipeline
from dihana_dm.policies.decoding import set_decoding
from dihana_dm.policies.protocol import Policy
from dihana_dm.policies.registry import DEFAULT_POLICY, RASA_POLICY, create_policy
from dihana_dm.selection.rules import Rule, get_callable_name
from dihana_dm.tracking.protocol import TRACKER_REGISTRY, Tracker
from dihana_dm.training.language_options import LanguageOptions
from dihana_dm.training.tracker_selection import select_tracker
from dihana_dm.utils.files import StrPath
from dihana_dm.utils.parameters import Configurable

if TYPE_CHECKING:
    from datetime import date

    from dihana_dm.backends.actions import ActionExecutor, ActionFunction
    from dihana_dm.corpus.reading import CorpusLike
    from dihana_dm.language.recognisers.recognition import RecognitionInput


class DialogManager(Configurable):
    """Learns from logged calls what to say next. Once it is fitted, threads can share it.

    A method that takes a state also accepts the result of `json.loads` on a stored one, and raises
    `StateError` if the state is damaged, belongs to another model, or has ended.

    Args:
        task: A bundled name, a TOML file or a `Task`. Without one, `fit` uses the corpus's own
            task, or else infers one.
        policy: A name, or a configured policy or classifier, which is copied.
        nlu: A name or an `Nlu` for the active language; False for none. By default it is the
            task's grammar, or else learned if the corpus has text.
        tracker: A name or a `Tracker`. By default it is "learned" if the corpus has states and
            "belief" otherwise, but "register" for the papers' policies.
        nlg: A name or an `Nlg` for the active language; False for none. By default it is the
            task's phrases, or else templates induced from the corpus's `answer_text`.
        rules: Functions that allow, forbid or force an answer.
        backend: The application's read-only lookup.
        actions: The function that executes each of the task's transactions.
        action_timeout: The seconds after which an action's outcome is reported as unknown.
        decoding: "exact" or "f1": the measure that the policy's answers maximize. By default it
            is the policy's own setting.
        guard: Whether only coherent answers are allowed. By default the policy decides.
        seed: The seed of the policy's training and random choices.
        language: One of the task's languages. By default it is the first.
        grammar: An SRGS file that replaces the task's own.
        phrases: A phrase file that replaces the task's own.
        min_dialog_count: The number of dialogs in which a logged word or value must occur to
            enter the model. By default it is the task's, which is normally 3.

    Raises:
        InputError: If the task cannot be read, or a stage is unknown.
    """

    def __init__(
        self,
        task: Task | StrPath | None = None,
        policy: object = DEFAULT_POLICY,
        *,
        nlu: object = None,
        tracker: object = None,
        nlg: object = None,
        rules: Iterable[Rule] = (),
        backend: Backend | None = None,
        actions: Mapping[str, ActionFunction] | None = None,
        action_timeout: float = DEFAULT_ACTION_TIMEOUT,
        decoding: str | None = None,
        guard: bool | None = None,
        seed: int | None = None,
        language: str | None = None,
        grammar: StrPath | None = None,
        phrases: StrPath | None = None,
        min_dialog_count: int | None = None,
    ) -> None:
        self._arguments = {name: value for name, value in locals().items() if name != "self"}
        if min_dialog_count is not None and min_dialog_count < 1:
            raise InputError(f"min_dialog_count must be at least 1, got {min_dialog_count}")
        self._min_dialog_count = min_dialog_count
        paths = (task, grammar, phrases)
        self._setting_paths = [
            path for path in paths if isinstance(path, str | os.PathLike) and os.path.isfile(path)
        ]
        self._corpus_paths: list[str] = []
        self._declared_task = None if task is None else read_task(task)
        self._policy_prototype = create_policy(policy, seed)
        set_decoding([self._policy_prototype], decoding)
        self._tracker_prototype = (
            None if tracker is None else TRACKER_REGISTRY.resolve_component(tracker)
        )
        self._language_options = LanguageOptions(
            language=language, grammar=grammar, phrases=phrases, nlu=nlu, nlg=nlg
        )
        self.rules, self.backend = tuple(rules), backend
        self.actions, self.action_timeout = actions or {}, action_timeout
        self.executor: ActionExecutor | None = None
        self.guarded = self._policy_prototype.guarded if guard is None else guard
        self._languages = LanguageRegistry()
        self._pipeline: TurnPipeline | None = None
        self._prediction_pipeline: TurnPipeline | None = None
        if self._declared_task and not self._policy_prototype.learns:
            selected = select_tracker(tracker, self._policy_prototype, ())
            self._train_stages(self._declared_task, selected, [], [])

    @property
    def pipeline(self) -> TurnPipeline:
        """The pipeline that answers turns. It raises `ModelError` before `fit` or `load`."""
        if self._pipeline is None:
            remedy = "call fit() or load()" if self._policy_prototype.learns else "give it a task"
            raise ModelError(f"the manager has no model yet: {remedy}")
        return self._pipeline

    @property
    def task(self) -> Task:
        """The model's task, or the declared one before `fit`."""
        if self._pipeline is None and self._declared_task:
            return self._declared_task
        return self.pipeline.model.task

    @property
    def policy(self) -> Policy:
        """The fitted policy."""
        return self.pipeline.model.policy

    def fit(self, corpus: CorpusLike) -> DialogManager:
        """Train every stage that learns.

        Args:
            corpus: A corpus, its bundled name or path, some dialogs, or a list of those.

        Returns:
            This manager.

        Raises:
            InputError: If the corpus cannot be read, or does not fit the task.
        """
        from dihana_dm.corpus.reading import load_corpus
        from dihana_dm.dialog.sampling import DialogSample
        from dihana_dm.training.model_training import fit_stage
        from dihana_dm.training.replay import build_training_examples, sample_corpus
        from dihana_dm.training.task_inference import infer_task

        corpus = load_corpus(corpus)
        sample = sample_corpus(corpus)
        task = self._declared_task or corpus.task or infer_task(sample)
        task = (
            copy.replace(task, min_dialog_count=self._min_dialog_count)
            if self._min_dialog_count
            else task
        )
        self._corpus_paths = corpus.files
        tracker = select_tracker(self._tracker_prototype, self._policy_prototype, corpus)
        if tracker.learns:
            tracker = fit_stage(tracker, task, build_training_examples(task, sample))
        examples = policy_examples = build_training_examples(task, sample, tracker)
        if sample is not corpus:
            examples = DialogSample(examples, corpus)
            if self._policy_prototype.name != DEFAULT_POLICY:  # the others count every turn
                policy_examples = build_training_examples(task, corpus, tracker)
        self._train_stages(task, tracker, examples, policy_examples)
        return self

    def inherit_task(self, other: DialogManager) -> None:
        """Make `fit` use the task and languages of `other`, and its backend if there is none."""
        self._declared_task, self._languages = other.task, other._languages
        self._setting_paths = [*self._setting_paths, *other._setting_paths]
        self.backend = other.backend if self.backend is None else self.backend

    def with_threshold(self, threshold: float) -> DialogManager:
        """Return a manager with the same policy, for which values below `threshold` are unsure.

        Raises:
            InputError: If `threshold` is not above 0 and at most 1.
        """
        model, manager = self.pipeline.model, copy.copy(self)
        manager._set_model(copy.replace(model, task=copy.replace(model.task, threshold=threshold)))
        return manager

    def with_policy(self, policy: Policy) -> DialogManager:
        """Return a manager with the same other stages, and `policy`, which is already fitted."""
        manager = copy.copy(self)
        manager._policy_prototype = policy
        manager._arguments = self._arguments | {"policy": policy}
        manager._set_model(copy.replace(self.pipeline.model, policy=policy))
        return manager

    def with_language(self, language: str) -> DialogManager:
        """Return a manager with the same model, which uses the NLU and NLG of `language`.

        Raises:
            InputError: If the task has no such language, or its stages do not fit the model.
        """
        model, manager = self.pipeline.model, copy.copy(self)
        manager._languages = LanguageRegistry(self._languages.languages, language)
        manager._languages.active_language.validate_stages(model.task, model.answers)
        if language != self._languages.active_name:
            manager._language_options = self._language_options.switch_language(language)
        manager._set_model(model)
        return manager

    def with_backend(self, backend: Backend | None) -> DialogManager:
        """Return a manager with the same model, which queries `backend`."""
        manager = copy.copy(self)
        manager.backend = backend
        if self._pipeline is not None:
            manager._set_model(self._pipeline.model)
        return manager

    def with_actions(self, actions: Mapping[str, ActionFunction]) -> DialogManager:
        """Return a manager with the same model, whose transactions `actions` execute.

        Raises:
            InputError: If `actions` has an unknown name or an invalid function.
        """
        manager = copy.copy(self)
        manager.actions = actions
        if self._pipeline is not None:
            manager._set_model(self._pipeline.model)
        return manager

    @property
    def source_paths(self) -> list[StrPath]:
        """The files that the manager was built from, which limit its outputs' permissions."""
        return [*self._setting_paths, *self._corpus_paths, *get_source_paths(self.backend)]

    def save(self, path: StrPath) -> None:
        """Write the model to `path`, atomically and no more readable than its input files.

        Raises:
            ModelError: If there is no model, or a stage is not registered under its name.
            InputError: If the file cannot be written, or exists and is not a model.
        """
        model = self.pipeline.model
        try:
            data = model_codec.encode_model(model)
            data["languages"] = model_codec.encode_languages(self._languages, model)
        except InputError as error:
            raise ModelError(f"{path}: the model cannot be saved: {error}") from error
        data["backend"] = encode_backend(self.backend, path)
        data |= {"guard": self.guarded, "needs": self._get_dependency_names()}
        write_model(path, data, self.source_paths)

    def export_phrases(self, path: StrPath) -> None:
        """Write the active language's response templates to `path`, a file for `phrases=`.

        Raises:
            InputError: If the manager has no templates, or the file cannot be written.
        """
        from dihana_dm.nlg.template_nlg import export_phrases

        export_phrases(self.pipeline.language.nlg, path, self.source_paths)

    @classmethod
    def load(
        cls,
        path: StrPath,
        *,
        rules: Iterable[Rule] = (),
        backend: Backend | None = None,
        actions: Mapping[str, ActionFunction] | None = None,
        action_timeout: float = DEFAULT_ACTION_TIMEOUT,
        language: str | None = None,
    ) -> DialogManager:
        """Open a saved model.

        Args:
            path: The model file.
            rules: The rules, which must include those that the model was saved with.
            backend: The backend. By default it is the `Database` or `Timetable` that the model was
                saved with. Any other backend that it was saved with must be passed.
            actions, action_timeout: As for the constructor. A model stores neither.
            language: One of the model's languages. By default it is the one that was active.

        Raises:
            ModelError: If the file is not a valid model, or a rule, the backend or its data is
                missing.
            InputError: If the model has no such language.
        """
        data = read_model(path)
        with translate_load_errors(path):
            if backend is None and data.get("backend"):
                backend = decode_backend(data["backend"], path)
            model = model_codec.decode_model(data)
            languages = model_codec.decode_languages(data["languages"], model.task, path)
            manager = cls(
                policy=model.policy.name,
                tracker=model.tracker,
                rules=rules,
                backend=backend,
                actions=actions,
                action_timeout=action_timeout,
                guard=data["guard"],
                language=language,
            )
            missing = Counter(map(str, data["needs"])) - Counter(manager._get_dependency_names())
        if missing:
            raise ModelError(
                f"{path}: the model was built with {', '.join(missing.elements())}; "
                "pass the same to load(path, rules=..., backend=...), or name them with --app, "
                "--gtfs or --database"
            )
        manager._declared_task = None if model.task.inferred else model.task
        manager._policy_prototype, manager._setting_paths = model.policy, [path]
        manager._arguments |= {"task": manager._declared_task, "policy": model.policy}
        manager._languages = LanguageRegistry(languages, language)
        manager._set_model(model)
        return manager

    @classmethod
    def from_rasa(cls, path: StrPath, *, read_only: Iterable[str] = ()) -> DialogManager:
        """Train a manager on a Rasa project. Add its custom actions with `with_actions`.

        Args:
            path: The project's directory, or an archive of it.
            read_only: The custom actions that have no side effect, and so run without a yes.
                `*` matches any characters.

        Raises:
            InputError: If the project is invalid, or `read_only` matches no custom action.

        Warns:
            RasaImportWarning: For each part of the project that is not carried over.
        """
        from dihana_dm.rasa.importer import train_project
        from dihana_dm.rasa.project.reader import read_project

        project = read_project(path)
        model, notices = train_project(project, read_only)
        for notice in notices:
            warnings.warn(str(notice), RasaImportWarning, stacklevel=2)
        manager = cls(policy=RASA_POLICY)
        manager._corpus_paths = project.paths
        manager._set_model(model)
        return manager

    def start(
        self, defaults: Mapping[str, Any] | None = None, today: date | str | None = None
    ) -> Conversation:
        """Begin a call.

        Args:
            defaults: Attribute values that replace the task's defaults, and are as sure as those.
                None removes one.
            today: The date or datetime from which "tomorrow" is counted. By default it is now.

        Raises:
            InputError: If `defaults` has an unknown attribute, or `today` is not an ISO date.

        Warns:
            MissingActionWarning: If a transaction has no function.
        """
        pipeline = self.pipeline
        if self.executor and (names := self.find_missing_actions()):
            message = f"actions= has no function for {', '.join(names)}: callers will be refused"
            warnings.warn(message, MissingActionWarning, stacklevel=2)
        return Conversation(pipeline, *pipeline.open_call(defaults, today), self.executor)

    def find_missing_actions(self) -> list[str]:
        """Return the names of the task's transactions that have no function."""
        functions = self.executor.functions if self.executor else self.actions
        return [name for name in self.task.transactions if name not in functions]

    def resume(self, state: StateLike) -> Conversation:
        """Return a conversation that continues from `state`."""
        conversation = self.start()
        conversation.state = self.pipeline.restore_state(state)
        return conversation

    def step(self, state: StateLike, turn: TurnLike) -> tuple[State, Decision]:
        """Run `observe`, `decide` and `commit` on `turn`. Return the new state and the decision.

        It has no side effect. If `decision.action` is pending, execute it with
        `resume(state).execute_action()`.
        """
        return self.pipeline.run_turn(state, turn)

    def understand(
        self, state: StateLike, words: RecognitionInput, confidence: float = 1.0
    ) -> tuple[State, UserTurn]:
        """Parse `words`, as `Conversation.hear` does. Return the state and the turn for `step`."""
        return self.pipeline.parse_utterance(state, words, confidence)

    def observe(self, state: StateLike, turn: TurnLike) -> State:
        """Return `state` after tracking the user `turn` and querying the backend."""
        return self._get_manual_pipeline().observe_turn(state, turn)

    def decide(self, state: StateLike) -> Decision:
        """Return the decision for the turn that `state` has observed."""
        return self._get_manual_pipeline().select_action(state)

    def commit(self, state: StateLike, answer: str) -> State:
        """Return `state` after the caller has heard `answer`, which need not be the manager's."""
        return self._get_manual_pipeline().commit_answer(state, answer)

    def _get_arguments(self) -> dict[str, Any]:
        # The `with_` methods change these three.
        return self._arguments | {
            "backend": self.backend,
            "actions": self.actions or None,
            "language": self._language_options.language,
        }

    def _train_stages(
        self, task: Task, tracker: Tracker, examples: Dialogs, policy_examples: Dialogs
    ) -> None:
        from dihana_dm.training.language_training import build_languages
        from dihana_dm.training.model_training import train_model

        if has_tables(self.backend):
            from dihana_dm.training.match_features import add_match_features

            policy_examples = add_match_features(task, policy_examples, self.backend)
        model = train_model(task, create_policy(self._policy_prototype), policy_examples, tracker)
        self._languages = build_languages(
            model,
            examples,
            self._language_options,
            self._languages.languages,
            get_name_lists(self.backend),
        )
        self._set_model(model)

    def _set_model(self, model: Model) -> None:
        options: dict[str, Any] = {
            "guarded": self.guarded,
            "rules": self.rules,
            "backend": self.backend,
            "language": self._languages.active_language,
        }
        self.executor = self._prediction_pipeline = None
        if model.policy.name == RASA_POLICY:
            from dihana_dm.rasa.runtime.pipeline import StoryPipeline

            self._pipeline = StoryPipeline(model, self.actions, self.action_timeout, **options)
            self.executor = self._pipeline.executor
            return
        if not (model.task.transactions or self.actions):
            self._pipeline = TurnPipeline(model, **options)
            return
        from dihana_dm.backends.action_names import qualify_action_names
        from dihana_dm.backends.actions import ActionExecutor
        from dihana_dm.pipeline.transactions.pipeline import PredictionPipeline, TransactionPipeline

        self.executor = ActionExecutor(self.actions, self.action_timeout)
        self.executor.functions = qualify_action_names(self.executor.functions, model.task)
        self.executor.validate_names(model.task.transactions)
        self._pipeline = TransactionPipeline(model, **options)
        if not self.actions:
            self._prediction_pipeline = PredictionPipeline(model, **options)

    def _get_manual_pipeline(self) -> TurnPipeline:
        """Without actions, `observe`, `decide` and `commit` replay logs as `evaluate` does."""
        return self._prediction_pipeline or self.pipeline

    def _get_dependency_names(self) -> list[str]:
        """Return the names of the application's code that a saved model needs."""
        names = [f"rule {get_callable_name(rule)}" for rule in self.rules]
        if self.backend is not None:
            names.append(f"backend {get_callable_name(self.backend)}")
        return names
