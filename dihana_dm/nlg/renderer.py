"""Filling parsed templates with values.

Each text is turned into nested functions when it is first used, so that the decisions that depend
only on the template are made once.
"""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any

from dihana_dm.language.dates import as_date
from dihana_dm.language.hours import Hours, clock
from dihana_dm.nlg.templates import Slot, Template, Text, iter_slots

type Scope = Mapping[str, Any]
"""The values that slots can refer to, by name."""
type _Render = Callable[[Scope], str | None]
type _Format = Callable[[Any, Scope], str | None]

_CACHE_SIZE = 4096
_EMPTY_VALUES: tuple[object, ...] = "", [], ()
_SHADOWED_NAMES = "value", "day", "hour", "start", "end", "hours", "minutes"


class Renderer:
    """Fills templates.

    Args:
        parts: The named templates of a phrase file's `[parts]`.
        words: The tables and separators of its `[words]`.
    """

    def __init__(self, parts: Mapping[str, Template], words: Mapping[str, Any]) -> None:
        self.parts, self.words = parts, words
        self._tables = {
            name: {str(number): word for number, word in enumerate(table, 1)}
            if isinstance(table, list)
            else table
            for name, table in words.items()
        }
        # An entry holds its text, so that no other text can get the same id.
        self._texts_by_id: dict[int, tuple[Text, _Render]] = {}
        self._compile_part = cache(lambda name: self._compile_template(parts[name]))
        self._compile_formatter = cache(self._build_formatter)
        self._find_names = cache(self._collect_names)

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self.parts, self.words)  # the compiled functions cannot be pickled

    def render_template(self, template: Template, scope: Scope) -> str | None:
        """Return the first text of `template` that `scope` fills, or None if it fills none."""
        for text in template:
            if (entry := self._texts_by_id.get(id(text))) is None:
                entry = self._texts_by_id[id(text)] = text, self._compile_text(text)
            if (rendered := entry[1](scope)) is not None:
                return rendered
        return None

    def join_items(self, items: list[str]) -> str:
        """Return `items` as an enumeration, such as "a, b and c"."""
        if len(items) == 1:
            return items[0]
        conjunction = self.words.get("and", " and ")
        return str(conjunction).join(filter(None, [", ".join(items[:-1]), *items[-1:]]))

    def _compile_template(self, template: Template) -> _Render:
        if len(template) == 1:
            return self._compile_text(template[0])
        texts = [(self._find_required_name(text), self._compile_text(text)) for text in template]

        def render_template(scope: Scope) -> str | None:
            for name, render in texts:
                if (name is None or name in scope) and (rendered := render(scope)) is not None:
                    return rendered
            return None

        return render_template

    def _find_required_name(self, text: Text) -> str | None:
        """Return a name without which `text` cannot be filled, so that it need not be tried."""
        slots = (node for node in text if isinstance(node, Slot) and not node.keys)
        return next((slot.name for slot in slots if slot.name not in self.parts), None)

    def _compile_text(self, text: Text) -> _Render:
        """Return the function of `text`, which is a sequence of steps, each after a literal."""
        steps: list[tuple[str, str | None, _Render, bool]] = []
        literal = ""
        for node in text:
            if isinstance(node, str):
                literal += node
                continue
            if isinstance(node, list):
                steps.append(
                    (literal, self._find_required_name(node), self._compile_text(node), True)
                )
            else:
                steps.append((literal, None, self._compile_slot(node), False))
            literal = ""

        def render_text(scope: Scope) -> str | None:
            result = ""
            for prefix, name, render, is_optional in steps:
                if (name is None or name in scope) and (rendered := render(scope)) is not None:
                    result = f"{result}{prefix}{rendered}"
                elif is_optional:
                    result += prefix
                else:
                    return None
            return result + literal

        return render_text

    def _compile_slot(self, slot: Slot) -> _Render:
        path, name, keys, formatter, is_test, expected_value = slot
        if name in self.parts:
            render_part: _Render = self._compile_part(name)
            return (lambda scope: render_part(scope) and "") if is_test else render_part
        format_value = self._compile_formatter(formatter)

        def render_slot(scope: Scope) -> str | None:
            if not keys or path in scope:
                value = scope.get(path)
            else:
                value = scope.get(name)
                for key in keys:
                    value = value.get(key) if isinstance(value, (dict, Mapping)) else None
            if value is None or value is False or value in _EMPTY_VALUES:
                return None
            if expected_value is not None and str(value) != expected_value:
                return None
            return "" if is_test else format_value(value, scope)

        return render_slot

    def _build_formatter(self, formatter: str | None) -> _Format:
        format_part = (
            self._compile_part_formatter(formatter)
            if formatter and formatter in self.parts
            else None
        )
        table = self._tables.get(formatter or "", {})

        def format_value(value: Any, scope: Scope) -> str | None:
            if isinstance(value, (list, tuple)):
                items = [text for item in value if (text := format_value(item, scope))]
                return self.join_items(items) or None
            if format_part:
                return format_part(value, scope)
            if isinstance(value, float):
                decimal_separator = self.words.get("decimal", ".")
                return f"{value:.2f}".removesuffix(".00").replace(".", decimal_separator)
            return str(table.get(str(value), table.get("*", value)) if table else value)

        return format_value

    def _compile_part_formatter(self, name: str) -> _Format:
        render_part: _Render = self._compile_part(name)
        outer_names = self._find_names(name).difference(_SHADOWED_NAMES)

        @lru_cache(_CACHE_SIZE, typed=True)
        def format_alone(value: str | int) -> str | None:
            return render_part(decompose_value(value))

        def format_part(value: Any, scope: Scope) -> str | None:
            if not isinstance(value, (str, int)):
                if isinstance(value, (dict, Mapping)):
                    return render_part({**scope, **value})
                value = str(value)
            if scope.keys().isdisjoint(outer_names):  # as for most dates and times
                return format_alone(value)
            return render_part({**scope, **decompose_value(value)})

        return format_part

    def _collect_names(self, part_name: str) -> frozenset[str]:
        """Return every name that the part `part_name` may read from its scope."""
        names: set[str] = set()
        for slot in iter_slots(self.parts[part_name]):
            names |= {slot.path, slot.name} if slot.name not in self.parts else set()
            for used_part in self.parts.keys() & {slot.name, slot.formatter or ""}:
                names |= self._find_names(used_part)
        return frozenset(names)


@lru_cache(_CACHE_SIZE, typed=True)
def decompose_value(value: str | int) -> Scope:
    """Return the components of a date, a time or a number of minutes that a part can refer to."""
    # Reset to None, so that the components of an enclosing value are shadowed.
    scope: dict[str, Any] = dict.fromkeys(_SHADOWED_NAMES)
    scope["value"] = value
    if day := as_date(value):
        scope |= {"day": day.day, "month": day.month, "year": day.year, "weekday": day.isoweekday()}
    elif isinstance(value, int):
        scope |= {"hours": value // 60 or None, "minutes": value % 60 or None}
    elif hours := Hours.parse(value):
        if hours.start is not None and hours.start == hours.end:
            hour, minute = hours.start // 60 % 24, hours.start % 60
            scope |= {"hour": hour, "minute": f"{minute:02}"}
            scope |= {"hour12": hour % 12 or 12, "pm": hour >= 12}
        else:
            bounds = hours._asdict().items()
            scope |= {name: clock(minutes) for name, minutes in bounds if minutes is not None}
    return scope
