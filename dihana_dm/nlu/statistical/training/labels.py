"""Explains the logged items that no span spells, as references or as labels of the turn."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from dihana_dm.nlu.statistical.frame_model import ACTS, ATTRIBUTES, CONCEPTS, Label
from dihana_dm.nlu.statistical.references import Link
from dihana_dm.nlu.statistical.training.alignment import AlignedExample
from dihana_dm.nlu.statistical.value_types import infer_attribute_format, is_symbolic
from dihana_dm.utils.privacy import contains_identifier


def find_links(examples: Sequence[AlignedExample], min_dialog_count: int) -> list[Link]:
    """Return the ways in which turns took over a value that their text does not spell."""
    dialogs: dict[Link, set[int]] = defaultdict(set)
    for each in examples:
        context = each.example.context
        for name, value in each.list_unaligned_values():
            sources: Iterable[str] = [name]
            if context.stated_values.get(name) != value and not is_symbolic(value):
                sources = {*context.held_values, *context.stated_values}
            for link in (Link(name, source) for source in sources):
                if link.find_value(context) == value:
                    dialogs[link].add(each.example.dialog_index)
    return sorted(link for link, found in dialogs.items() if len(found) >= min_dialog_count)


def list_frame_labels(
    examples: Sequence[AlignedExample],
    links: Sequence[Link],
    declared_values: Mapping[str, Sequence[str]],
    min_dialog_count: int,
) -> list[list[Label]]:
    """Return each example's acts and concepts, and its values that have no span or link."""
    dialogs: dict[Label, set[int]] = defaultdict(set)
    label_lists = []
    for each in examples:
        turn, context = each.example.turn, each.example.context
        labels = [Label(ACTS, name) for name in turn.acts]
        labels += [Label(CONCEPTS, name) for name in turn.concepts]
        for name, value in each.list_unaligned_values():
            if not any(x.attribute == name and x.find_value(context) == value for x in links):
                labels.append(Label(ATTRIBUTES, name, value))
                dialogs[labels[-1]].add(each.example.dialog_index)
        label_lists.append(sorted(labels))

    def is_storable(label: Label) -> bool:
        if not label.value or is_symbolic(label.value):
            return True
        if infer_attribute_format([label.value]).type == "date":  # only right on the logged day
            return False
        is_declared = label.value in declared_values.get(label.name, ())
        is_common = len(dialogs[label]) >= min_dialog_count
        return is_declared or (is_common and not contains_identifier(label.value))

    return [list(filter(is_storable, labels)) for labels in label_lists]
