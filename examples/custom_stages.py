"""A coffee counter with its own NLU, tracker and NLG.

Run `python examples/custom_stages.py`, or `dihana-dm chat --app custom_stages:create_manager`
in this directory.
"""

from copy import replace

from dihana_dm import Answer, DialogManager, Task, UserTurn
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.words import words
from dihana_dm.language.recognisers import Recognition
from dihana_dm.nlg.protocol import NLG_REGISTRY, Nlg, NlgContext
from dihana_dm.nlu.protocol import NLU_REGISTRY, Nlu, NluContext, NluHypothesis
from dihana_dm.tracking.protocol import TRACKER_REGISTRY
from dihana_dm.tracking.rule_tracker import RuleTracker

TASK = Task({"Order": (("Drink",), ("Size",))}, ("Drink", "Size"), default_concept="Order")
ATTRIBUTE_BY_WORD = {"tea": "Drink", "coffee": "Drink", "espresso": "Drink"}
ATTRIBUTE_BY_WORD |= {"small": "Size", "large": "Size"}
ACT_BY_WORD = {"yes": "Affirmation", "no": "Negation", "bye": "Closing"}


class KeywordNlu(Nlu):
    """Maps single words to attributes and acts."""

    name = "keywords"

    def parse_utterance(self, recognition: Recognition, context: NluContext) -> list[NluHypothesis]:
        interpretations = []
        for hypothesis in recognition.hypotheses:
            tokens = words(hypothesis.text)
            turn = UserTurn(
                attributes={ATTRIBUTE_BY_WORD[t]: t for t in tokens if t in ATTRIBUTE_BY_WORD},
                acts=[ACT_BY_WORD[token] for token in tokens if token in ACT_BY_WORD],
                text=hypothesis.text,
            )
            interpretations.append(NluHypothesis(turn, hypothesis.confidence))
        return interpretations


class EspressoTracker(RuleTracker):
    """Fills in the size of an espresso, which is always small."""

    name = "espresso"

    def update_state(self, task: Task, situation: Situation, turn: UserTurn) -> Situation:
        drink = turn.attributes.get("Drink")
        if drink and drink.value == "espresso":
            turn = replace(turn, attributes={**turn.attributes, "Size": "small"})
        return super().update_state(task, situation, turn)


class CounterNlg(Nlg):
    """Has one sentence for each role."""

    name = "counter"

    def generate_text(self, answer: Answer, context: NlgContext) -> str:
        resolved = context.task.resolve_answer(answer)
        values = context.task.get_values(context.situation.register)
        order = " ".join(values[name] for name in ("Size", "Drink") if name in values)
        requested_name = answer.acts[0].topic.lower().replace("nil", "drink")
        return {
            Role.OPENS: "What would you like?",
            Role.ASKS: f"Which {requested_name}?",
            Role.CONFIRMS: f"One {order}, is that right?",
            Role.FULFILS: f"Here is your {order}. Anything else?",
            Role.CLOSES: "Goodbye.",
            Role.TRANSFERS: "A colleague will help you.",
        }.get(resolved.primary_role, "Pardon?")


# A registered name lets a saved model find its stage. A package declares entry points instead.
NLU_REGISTRY.register(KeywordNlu.name, KeywordNlu)
TRACKER_REGISTRY.register(EspressoTracker.name, EspressoTracker)
NLG_REGISTRY.register(CounterNlg.name, CounterNlg)


def create_manager() -> DialogManager:
    """Return a manager with the three stages, selected by name or as an object."""
    return DialogManager(TASK, "wizard", nlu="keywords", tracker="espresso", nlg=CounterNlg())


if __name__ == "__main__":
    call = create_manager().start()
    print(call.opening.text)
    for utterance in [("an espresso please", 0.5), ("a tea please", 0.4)], "yes", "no, bye":
        print(f"> {utterance}\n{call.hear(utterance).text}")
