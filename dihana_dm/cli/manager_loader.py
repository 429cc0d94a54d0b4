"""Builds the manager that a command runs from `[MODEL] [--app MODULE:NAME] [--task TASK] ...`."""

import os
import sys
from annotationlib import Format
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from dihana_dm.cli import options
from dihana_dm.errors import InputError
from dihana_dm.policies.registry import DEFAULT_POLICY

if TYPE_CHECKING:
    from dihana_dm.backends.protocol import Backend
    from dihana_dm.manager.dialog_manager import DialogManager

add_manager_options = options.combine_options(
    click.argument("model", required=False),
    click.option(
        "--app",
        metavar="MODULE:NAME",
        help="A manager that your code builds, or a function that returns one. "
        "With a MODEL, the function receives its path.",
    ),
    click.option(
        "--task", metavar="TASK", help="With no MODEL: 'dihana' (the default) or a TOML file."
    ),
    click.option(
        "--policy",
        metavar="NAME",
        help=f"With no MODEL: the policy. By default {DEFAULT_POLICY}, or wizard for your task.",
    ),
    options.stages,
)
"""A decorator that adds the parameters of `load_manager`, except its keyword-only ones."""


def load_manager(
    model: str | None = None,
    app: str | None = None,
    *,
    seed: int = 0,
    language: str | None = None,
    backend: Backend | None = None,
    **components: Any,
) -> DialogManager:
    """Return the application's manager, a saved manager, or a new one.

    Args:
        model: the path of a model file.
        app: "module:name" of a manager, or of a function that returns one.
        seed, language: the seed and the active language of a new manager.
        backend: a replacement for the manager's own backend.
        components: the `task`, `policy`, `nlu`, `tracker` and `nlg` of a new manager, by name.
            None selects the default, and False disables the NLU or the NLG.

    Raises:
        InputError: if `components` are combined with `model` or `app`, or an argument is invalid.
        ModelError: if `model` cannot be loaded.
    """
    from dihana_dm.manager.dialog_manager import DialogManager

    names = {keyword: name for keyword, name in components.items() if name is not None}
    if (model or app) and names:
        flags = ", ".join(f"--{keyword}" for keyword in names)
        raise InputError(f"{flags} cannot change a MODEL or an --app; omit one or the other")
    if model and not app:
        return DialogManager.load(model, backend=backend)
    manager = _import_manager(app, model) if app else _create_manager(seed, language, names)
    return manager if backend is None else manager.with_backend(backend)


def _create_manager(seed: int, language: str | None, names: dict[str, Any]) -> DialogManager:
    """Return a new manager, trained on the bundled corpus if a stage may need training."""
    from dihana_dm.corpus.reading import DEFAULT_CORPUS
    from dihana_dm.dialog.task_file import read_task
    from dihana_dm.manager.dialog_manager import DialogManager
    from dihana_dm.policies.registry import create_policy

    bundled_task = read_task("dihana")
    task = read_task(names["task"]) if "task" in names else bundled_task
    supports_bundled_corpus = set(bundled_task.fields) <= set(task.fields)
    default_policy = DEFAULT_POLICY if supports_bundled_corpus else "wizard"
    policy = create_policy(names.get("policy", default_policy), seed)
    manager = DialogManager(
        task,
        policy,
        nlu=names.get("nlu"),
        tracker=names.get("tracker"),
        nlg=names.get("nlg"),
        language=language,
    )
    # A named stage may learn even if the policy does not.
    has_named_stages = any(map(names.get, ("nlu", "tracker", "nlg")))
    if not (policy.learns or (has_named_stages and supports_bundled_corpus)):
        return manager
    if not supports_bundled_corpus:
        raise InputError(
            f"policy {policy.name} needs calls of task {task.name!r} to train on: "
            "run `dihana-dm train` and pass the MODEL, or use --policy wizard"
        )
    click.echo(f"No model was named: training {policy.name} on {DEFAULT_CORPUS}.", err=True)
    return manager.fit(DEFAULT_CORPUS)


def _import_manager(app: str, model: str | None) -> DialogManager:
    from inspect import signature

    from dihana_dm.manager.dialog_manager import DialogManager

    module_name, _, attribute = app.partition(":")
    if not all(part.isidentifier() for part in (*module_name.split("."), attribute)):
        raise InputError(f"--app {app}: expected module:name, such as myapp:manager")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        target = getattr(import_module(module_name), attribute, None)
    except ModuleNotFoundError as error:
        raise InputError(f"--app {app}: {error}") from error
    if callable(target):
        arguments = [model] if model else []
        try:
            signature(target, annotation_format=Format.STRING).bind(*arguments)
        except TypeError as error:
            description = "the MODEL's path" if model else "no argument"
            raise InputError(f"--app {app}: it is called with {description}: {error}") from error
        target = target(*arguments)
    elif model and isinstance(target, DialogManager):
        raise InputError(f"--app {app}: this manager has its own model; omit {model}")
    if not isinstance(target, DialogManager):
        raise InputError(f"--app {app}: no manager, or function that returns one, has this name")
    return target
