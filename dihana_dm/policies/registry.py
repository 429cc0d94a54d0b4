"""Policies by name. Importing this module does not import numpy, which keeps the CLI fast."""

from copy import deepcopy
from functools import cache
from typing import TYPE_CHECKING, Any

from dihana_dm.utils.registry import Registry

if TYPE_CHECKING:
    from dihana_dm.policies.protocol import Policy

DEFAULT_POLICY = "blend"
RASA_POLICY = "rasa"
"""The policy of an imported Rasa project. Models name it, but it cannot be trained on logs."""
ENTRY_POINT_GROUP = "dihana_dm.policies"

BUILT_IN_POLICIES = {
    "blend": "dihana_dm.policies.blend.policy:Blend",
    "nb": "dihana_dm.policies.coverage.naive_bayes:NaiveBayes",
    "bigram": "dihana_dm.policies.coverage.ngram:Bigram",
    "trigram": "dihana_dm.policies.coverage.ngram:Trigram",
    "mggi": "dihana_dm.policies.coverage.mggi:Mggi",
    "nearest": "dihana_dm.policies.coverage.nearest:Nearest",
    "sklearn": "dihana_dm.policies.coverage.scikit:ScikitClassifier",
    "hcn": "dihana_dm.policies.neural:Hcn",
    "ae-hcn-indep": "dihana_dm.policies.neural:AeHcnIndep",
    "ae-hcn": "dihana_dm.policies.neural:AeHcn",
    "ae-hcn-cnn": "dihana_dm.policies.neural:AeHcnCnn",
    "hcn-plus": "dihana_dm.policies.neural:HcnPlus",
    "wizard": "dihana_dm.policies.wizard:Wizard",
    "optimized": "dihana_dm.policies.optimized.policy:OptimizedPolicy",
}


class PolicyRegistry(Registry["Policy"]):
    """A registry that also accepts coverage classifiers and scikit-learn estimators."""

    def get_names(self) -> list[str]:
        """Return the names that a user can select, the built-in ones first."""
        return [name for name in super().get_names() if name != RASA_POLICY]

    def adapt_object(self, instance: Any) -> Policy:
        """Return `instance` as a policy, wrapping a classifier in a `TablePolicy`.

        Raises:
            InputError: `instance` is a class, or is neither a policy nor a classifier.
        """
        if not isinstance(instance, (type, self.protocol)):
            from dihana_dm.policies.coverage.protocol import Classifier
            from dihana_dm.policies.coverage.scikit import ScikitClassifier
            from dihana_dm.policies.table import TablePolicy

            if isinstance(instance, Classifier):
                return TablePolicy(instance)
            if hasattr(instance, "get_params"):
                return TablePolicy(ScikitClassifier(instance))
        return super().adapt_object(instance)

    def get_implementation(self, component: Policy) -> type:
        """Return the class of `component`, or of its classifier if it is a `TablePolicy`."""
        from dihana_dm.policies.table import TablePolicy

        return type(component.classifier if type(component) is TablePolicy else component)


@cache
def get_policy_registry() -> PolicyRegistry:
    """Return the registry. It is created on first use, since `Policy` imports numpy."""
    from dihana_dm.policies.protocol import Policy

    built_in = BUILT_IN_POLICIES | {RASA_POLICY: "dihana_dm.rasa.policy:RasaPolicy"}
    return PolicyRegistry("policy", Policy, ENTRY_POINT_GROUP, built_in)


def get_policy_names() -> list[str]:
    """Return every available policy name, the built-in ones first."""
    return get_policy_registry().get_names()


def create_policy(selection: object, seed: int | None = None) -> Policy:
    """Create a policy that shares no state with `selection`.

    Args:
        selection: A registered name, a policy, a coverage classifier or a scikit-learn classifier.
        seed: If not None, replaces the policy's seed.

    Returns:
        A new policy for a name, or else one made from a deep copy of the object.

    Raises:
        InputError: The name is unknown, or the object is none of these types.
    """
    policy = get_policy_registry().resolve_component(deepcopy(selection))
    if seed is not None:
        policy.seed = seed
    return policy


def check_registered(policy: Policy) -> None:
    """Raise `InputError` unless the name of `policy` is registered for exactly its class."""
    get_policy_registry().validate_registered(policy)
