"""Random wordings of the sentences in wordings.toml, and of dates, times and numbers."""

import re
import tomllib
from datetime import date, timedelta
from pathlib import Path
from random import Random

_TABLES: dict[str, dict[str, list[str]]] = tomllib.loads(
    Path(__file__).with_name("wordings.toml").read_text(encoding="utf-8")
)
_NUMBER_WORDS = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
]
_CHOICE_PATTERN = re.compile(r"\(([^()]*)\)")
_REFERENCE_PATTERN = re.compile(r"<(\w+)>")


def sample_sentence(rng: Random, table: str, key: str, **values: str) -> str:
    """Return a wording of the entry `key` of `table`, with `values` filled in."""
    text = rng.choice(_TABLES[table][key])
    while _REFERENCE_PATTERN.search(text):
        text = _REFERENCE_PATTERN.sub(lambda match: rng.choice(_TABLES[table][match[1]]), text)
    while _CHOICE_PATTERN.search(text):
        text = _CHOICE_PATTERN.sub(lambda match: rng.choice(match[1].split("|")), text)
    return text.format(**values).replace("  ", " ")


def has_sentence(table: str, key: str) -> bool:
    """Return whether `table` has the entry `key`."""
    return key in _TABLES[table]


def sample_value_slots(rng: Random, values: dict[str, str], today: date) -> dict[str, str]:
    """Return a caller's words for each of `values`, and `on_date`: the date as an adverbial."""
    slots = dict(values)
    if "date" in values:
        slots["date"] = text = _sample_date(rng, date.fromisoformat(values["date"]), today)
        if (
            values.get("time", "19:00") >= "18:00"
            and text.endswith(("day", "row"))
            and text != "today"
        ):
            slots["date"] = text = text + rng.choice(("", "", "", "", " night", " evening"))
        is_adverb = re.match(r"to|this|next|the day", text) or rng.random() < 0.25
        slots["on_date"] = text if is_adverb else f"on {text}"
    if "time" in values:
        slots["time"] = _sample_time(rng, *map(int, values["time"].split(":")))
    if "party_size" in values:
        slots["party_size"] = _sample_number(rng, int(values["party_size"]))
    if "price_range" in values:
        slots["price_range"] = sample_sentence(rng, "synonyms", values["price_range"])
    return slots


def format_agent_values(values: dict[str, str]) -> dict[str, str]:
    """Return the agent's words for each of `values`."""
    slots = dict(values)
    if "date" in values:
        day = date.fromisoformat(values["date"])
        slots["date"] = f"{day:%A, %B} {day.day}"
    if "time" in values:
        hour, minute = values["time"].split(":")
        slots["time"] = f"{int(hour) % 12 or 12}:{minute} pm".replace(":00", "")
    return slots


def _sample_number(rng: Random, number: int) -> str:
    return rng.choice([str(number), _NUMBER_WORDS[number]])


def _sample_date(rng: Random, day: date, today: date) -> str:
    suffixes = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
    ordinal = f"{day.day}{suffixes.get(day.day, 'th')}"
    forms = [f"{day:%B} {day.day}", f"{day:%B} {ordinal}", f"the {ordinal} of {day:%B}"]
    forms += [f"the {ordinal}", f"{day.day} {day:%B}"]
    if day == today:
        forms = ["today", "tonight"]
    elif day == today + timedelta(1):
        forms = ["tomorrow"]
    elif day < today + timedelta(7):
        is_same_week = day.isocalendar().week == today.isocalendar().week
        forms += [f"{day:%A}", f"{day:%A}", f"{'this' if is_same_week else 'next'} {day:%A}"] * 3
        forms += ["the day after tomorrow"] * 3 * (day == today + timedelta(2))
    return rng.choice(forms)


def _sample_time(rng: Random, hour: int, minute: int) -> str:
    hour12 = hour % 12 or 12
    clock = f"{hour12}:{minute:02}" if minute else str(hour12)
    period = "in the evening" if hour >= 17 else "in the afternoon"
    forms = [clock, clock, f"{clock} pm", f"{clock}pm", f"{clock} {period}", f"{hour}:{minute:02}"]
    if minute:
        forms += [f"half past {_sample_number(rng, hour12)}", f"{_NUMBER_WORDS[hour12]} thirty"]
    else:
        forms += [f"{_sample_number(rng, hour12)} o'clock", _NUMBER_WORDS[hour12]]
    return rng.choice(forms)
