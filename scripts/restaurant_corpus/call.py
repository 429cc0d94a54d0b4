"""One synthetic call: a caller searches for a restaurant, asks about it and books a table."""

from collections.abc import Sequence
from datetime import date, timedelta
from random import Random
from typing import Any

from table import AREAS, NAMES_BY_CUISINE, PRICE_RANGES, UNLISTED_CUISINES, Row
from wording import format_agent_values, has_sentence, sample_sentence, sample_value_slots

FIND, RESERVE, ANY = "FindRestaurant", "ReserveTable", "dontcare"
_SEARCH_NAMES = ("cuisine", "area", "price_range")
_SCHEDULE_NAMES = ("date", "time", "party_size")
_BOOKING_NAMES = ("restaurant_name", *_SCHEDULE_NAMES)
_OFFER_NAMES = ("restaurant_name", "cuisine", "area")
_PROPERTY_NAMES = (
    *("phone_number", "address") * 2,
    *("rating", "price_range", "outdoor_seating", "cuisine", "area"),
)
_TIMES = [
    f"{hour}:{minute}" for hour in (12, 13, 18, 19, 19, 20, 20, 21) for minute in ("00", "30")
]


def _matches_constraint(cell: str, constraint: str) -> bool:
    return constraint == cell or (
        constraint.startswith("except ") and constraint != f"except {cell}"
    )


def _select_query(values: dict[str, str]) -> dict[str, str]:
    return {name: values[name] for name in _SEARCH_NAMES if values.get(name, ANY) != ANY}


class CallGenerator:
    """Generates the turns of one call on the day `today`, about the restaurants in `table`."""

    def __init__(self, rng: Random, table: Sequence[Row], today: date) -> None:
        self._rng, self._table, self._today = rng, table, today
        self._turns: list[dict[str, Any]] = []
        self._state: dict[str, str] = {}
        self._awaits_next_request = False

    def generate_turns(self) -> list[dict[str, Any]]:
        """Return the call's turns in the native JSON format."""
        hello = self._sample_text("hello")
        if self._sample_bool(0.1):
            self._add_user_turn(self._sample_text("greeting"), acts=["Greeting"])
            self._add_answer("(Question:Nil:Nil)", ["ask_request"])
            hello = ""
        if self._sample_bool(0.07):
            row = self._ask_about_restaurant(hello)
        elif self._sample_bool(0.57):
            row = self._search_and_select(hello)
        else:
            row = self._request_booking(hello)
        if row:
            self._book_table(row)
        if self._sample_bool(0.12) and (row := self._search_and_select("")):
            self._book_table(row)
        if self._sample_bool(0.06):
            del self._turns[self._rng.randrange(len(self._turns)) :]
            self._state = dict(self._turns[-1]["state"]) if self._turns else {}
            self._add_user_turn(self._sample_text("transfer"), acts=["Transfer"])
            self._add_answer("(Transfer:Nil:Nil)", ["transfer"])
        else:
            self._close_call()
        return self._turns

    def _search_and_select(self, prefix: str) -> Row | None:
        """Search until an offer suits. Return it if the caller then asks to book it."""
        constraints = self._sample_values({"cuisine": 0.65, "area": 0.4, "price_range": 0.25})
        if "cuisine" in constraints and self._sample_bool(0.13):
            constraints["cuisine"] = self._rng.choice(UNLISTED_CUISINES)
        slots = self._sample_slots(constraints)
        key = "_".join(["find", *(name for name in constraints if name != "area")])
        text = prefix + self._sample_text(key, **slots)
        extra = self._sample_values(dict.fromkeys(_SCHEDULE_NAMES, 0.07))
        text += self._sample_phrases(
            {name: constraints[name] for name in constraints.keys() & {"area"}}
        )
        if "area" not in constraints and self._sample_bool(0.12):
            area = self._rng.choice(AREAS)
            text += ", " + sample_sentence(self._rng, "phrase", "area_excluded", area=area)
            constraints["area"] = f"except {area}"
        self._add_user_turn(text + self._sample_phrases(extra), [FIND], constraints | extra)
        if not (row := self._browse_offers()):
            return None
        accepted = {"restaurant_name": row["restaurant_name"]}
        values = self._sample_values(dict.fromkeys(_SCHEDULE_NAMES, 0.3))
        if self._sample_bool(0.5):
            text = f"{self._sample_text('accept')}, " * self._sample_bool(0.45)
            is_named = self._sample_bool(0.15)
            text += self._sample_text("reserve" if is_named else "reserve_offer")
            text += self._sample_phrases(values | accepted if is_named else values)
            self._add_user_turn(text, [RESERVE], accepted | values, ["Select"])
            return row
        self._add_user_turn(self._sample_text("accept"), [], accepted, ["Select"])
        self._add_answer(f"(Offer-Intent:{RESERVE}:Nil)", ["offer_booking"])
        if self._sample_bool(0.22):
            self._add_user_turn(self._sample_text("decline"), acts=["Negate-Intent"])
            self._add_answer("(New-Query:Nil:Nil)", ["more"])
            return None
        text = self._sample_text("yes") + "," * bool(values) + self._sample_phrases(values)
        self._add_user_turn(text, [RESERVE], values, ["Affirm-Intent"])
        return row

    def _browse_offers(self) -> Row | None:
        """Answer the last turn with offers, and return the one at which the caller stops."""
        for name in ("cuisine", "area"):
            if name not in self._state:
                self._add_answer(f"(Question:{name}:Nil)", [f"ask_{name}"])
                if self._sample_bool(0.25):
                    text = sample_sentence(self._rng, "reply", f"{name}_dontcare")
                    self._add_user_turn(text, attributes={name: ANY})
                else:
                    self._reply_to_question(name, dict.fromkeys(_SEARCH_NAMES, 0.12))
        offered_rows: list[Row] = []
        while True:
            row = self._offer_next_row(offered_rows)
            if row:
                self._request_properties(row, probability=0.4)
            if self._sample_bool(0.65 if row else 0.15):
                return row
            if row and self._sample_bool(0.55):
                self._add_user_turn(self._sample_text("alternative"), acts=["Request-Alts"])
                continue
            candidates = [self._sample_values({name: 1}) for name in _SEARCH_NAMES * 2]
            self._rng.shuffle(candidates)
            values = max(candidates, key=lambda values: bool(self._find_rows(self._state | values)))
            text = self._sample_text("revise", items=self._sample_phrases(values).strip())
            key = f"revise_{values.get('price_range')}"
            if row and has_sentence("caller", key) and self._sample_bool(0.7):
                text = self._sample_text(key)
            self._add_user_turn(text, [FIND], values, ["Request-Alts"])
            offered_rows.clear()

    def _offer_next_row(self, offered_rows: list[Row]) -> Row | None:
        matches = self._find_rows(self._state)
        is_new_query = not offered_rows
        row = next((row for row in matches if row not in offered_rows), None)
        if row is None:
            self._add_answer(f"(Rejection:{FIND}:Nil)(New-Query:Nil:Nil)", ["no_match", "more"])
        else:
            answer, keys = f"(Offer:{FIND}:{','.join(_OFFER_NAMES)})", ["offer"]
            values = {name: row[name] for name in _OFFER_NAMES}
            if is_new_query and len(matches) > 1:
                answer, keys = f"(Inform-Count:{FIND}:Nil){answer}", ["count", *keys]
                values["count"] = str(len(matches))
            self._add_answer(answer, keys, values)
            offered_rows.append(row)
        if is_new_query:
            self._turns[-1]["service_call"] = {
                "name": FIND,
                "arguments": _select_query(self._state),
                "results": matches[:3],
            }
        return row

    def _find_rows(self, values: dict[str, str]) -> list[Row]:
        query = _select_query(values)
        return [
            row
            for row in self._table
            if all(_matches_constraint(row[name], query[name]) for name in query)
        ]

    def _ask_about_restaurant(self, prefix: str) -> Row | None:
        """Ask for a property of a named restaurant. Return its row if a booking follows."""
        row, name = self._rng.choice(self._table), self._rng.choice(_PROPERTY_NAMES[:5])
        values = {"restaurant_name": row["restaurant_name"]}
        noun = sample_sentence(self._rng, "noun", name)
        items = f"{noun} {self._rng.choice(('of', 'for'))} {row['restaurant_name']}"
        self._add_user_turn(prefix + self._sample_text("request", items=items), [name], values)
        self._add_answer(f"(Answer:{name}:{name})", [name], {name: row[name]})
        self._request_properties(row, probability=0.4)
        if self._sample_bool(0.4):
            return None
        self._add_user_turn(self._sample_text("reserve_offer"), [RESERVE])
        return row

    def _request_booking(self, prefix: str) -> Row | None:
        row = self._rng.choice(self._table)
        values = self._sample_values(dict.fromkeys(_SCHEDULE_NAMES, self._rng.choice((0.2, 0.8))))
        if is_named := self._sample_bool(0.6):
            values["restaurant_name"] = row["restaurant_name"]
        text = prefix + self._sample_text("reserve") + self._sample_phrases(values)
        self._add_user_turn(text + self._sample_text("please"), [RESERVE], values)
        if is_named:
            return row
        self._add_answer("(Question:restaurant_name:Nil)", ["ask_restaurant_name"])
        if self._sample_bool(0.4):
            return self._search_and_select(
                self._rng.choice(("", "", "I don't know, ", "not sure, "))
            )
        values = {"restaurant_name": row["restaurant_name"]}
        text = sample_sentence(self._rng, "reply", "restaurant_name", **values)
        self._add_user_turn(text + self._sample_text("please"), attributes=values)
        return row

    def _book_table(self, row: Row) -> None:
        for name in _SCHEDULE_NAMES:
            if name not in self._state:
                self._add_answer(f"(Question:{name}:Nil)", [f"ask_{name}"])
                self._reply_to_question(name, dict.fromkeys(_SCHEDULE_NAMES, 0.3))
        while True:
            arguments = {name: self._state[name] for name in _BOOKING_NAMES}
            answer = "".join(f"(Confirmation:{name}:{name})" for name in arguments)
            self._add_answer(answer, ["confirm"], arguments)
            if self._sample_bool(0.27):
                self._correct_booking()
                continue
            if self._sample_bool(0.06):
                self._add_user_turn(self._sample_text("cancel"), acts=["Negation", "Negate-Intent"])
                self._add_answer("(New-Query:Nil:Nil)", ["more"])
                return
            call = {"name": RESERVE, "arguments": arguments}
            self._add_user_turn(self._sample_text("yes"), acts=["Affirmation"])
            if self._sample_bool(0.87):
                self._add_answer(f"(Notify-Success:{RESERVE}:Nil)", ["success"])
                self._turns[-1]["service_call"] = call | {"results": [arguments]}
                self._request_properties(row, probability=0.3)
                return
            alternative = self._sample_values({"time": 1})
            answer = f"(Notify-Failure:{RESERVE}:Nil)(Offer:{RESERVE}:time)"
            self._add_answer(answer, ["failure"], alternative)
            self._turns[-1]["service_call"] = call | {
                "error": "fully booked",
                "results": [alternative],
            }
            if self._sample_bool(0.35):
                self._add_user_turn(self._sample_text("decline"), acts=["Negation"])
                self._add_answer("(New-Query:Nil:Nil)", ["more"])
                return
            self._add_user_turn(self._sample_text("yes"), [], alternative, ["Affirmation"])

    def _correct_booking(self) -> None:
        names = self._rng.sample(_SCHEDULE_NAMES, self._rng.choice((1, 1, 1, 2)))
        values = self._sample_values(dict.fromkeys(names, 1))
        items = self._sample_phrases(values).strip()
        if len(values) == 1 and self._sample_bool(0.6):
            items = self._sample_slots(values)[names[0]] + " people" * ("party_size" in values)
        if self._sample_bool(0.25):
            self._add_user_turn(self._sample_text("no"), acts=["Negation"])
            self._add_answer("(Question:Nil:Nil)", ["ask_correction"])
            self._add_user_turn(
                self._rng.choice(("", "make it ", "it's ")) + items, attributes=values
            )
        else:
            self._add_user_turn(self._sample_text("correct", items=items), [], values, ["Negation"])

    def _request_properties(self, row: Row, probability: float) -> None:
        rng = self._rng
        while self._sample_bool(probability):
            names = sorted(set(rng.sample(_PROPERTY_NAMES, rng.choice((1, 1, 1, 2)))))
            if all(has_sentence("noun", name) for name in names) and self._sample_bool(0.6):
                nouns = [sample_sentence(rng, "noun", name) for name in names]
                text = self._sample_text("request", items=" and ".join(nouns))
            else:
                text = " and ".join(sample_sentence(rng, "question", name) for name in names)
            self._add_user_turn(text + rng.choice(("?", "?", "")), names)
            keys = [
                name if has_sentence("agent", name) else f"{name}_{row[name]}" for name in names
            ]
            answer = "".join(f"(Answer:{name}:{name})" for name in names)
            self._add_answer(answer, keys, {name: row[name] for name in names})

    def _close_call(self) -> None:
        if not self._awaits_next_request and self._sample_bool(0.45):
            self._add_user_turn(self._sample_text("thanks"), acts=["Thank-You"])
            self._add_answer("(New-Query:Nil:Nil)", ["more"])
        has_no = self._awaits_next_request and self._sample_bool(0.7)
        parts = {"Negation": self._rng.choice(("no", "no", "nope"))} if has_no else {}
        if self._sample_bool(0.5):
            parts["Thank-You"] = self._sample_text("thanks")
        if not has_no or self._sample_bool(0.5):
            parts["Closing"] = self._sample_text("goodbye")
        self._add_user_turn(", ".join(parts.values()), acts=list(parts))
        self._add_answer("(Closing:Nil:Nil)", ["goodbye"])

    def _reply_to_question(self, name: str, volunteer_probabilities: dict[str, float]) -> None:
        value = self._sample_values({name: 1})
        extra = self._sample_values(volunteer_probabilities)
        extra = {
            other: extra[other] for other in extra if other != name and other not in self._state
        }
        text = self._sample_text("filler")
        idiom_key = f"party_of_{value.get('party_size')}"
        key = idiom_key if has_sentence("reply", idiom_key) and self._sample_bool(0.7) else name
        text += sample_sentence(self._rng, "reply", key, **self._sample_slots(value))
        text += self._rng.choice(("", ",")) * bool(extra) + self._sample_phrases(extra)
        self._add_user_turn(text + self._sample_text("please"), attributes=value | extra)

    def _sample_values(self, probabilities: dict[str, float]) -> dict[str, str]:
        """Return a new value for each attribute, with its probability."""
        offsets = (0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, *range(8, 27, 3))
        pools: dict[str, Sequence[str]] = {
            "cuisine": list(NAMES_BY_CUISINE),
            "area": AREAS,
            "price_range": PRICE_RANGES,
            "date": [str(self._today + timedelta(offset)) for offset in offsets],
            "time": _TIMES + [time for time in _TIMES if time.endswith("00")],
            "party_size": [*"11222233444556", "7", "8", "9", "10", "12"],
        }
        return {
            name: self._rng.choice(
                [value for value in pools[name] if value != self._state.get(name)]
            )
            for name, probability in probabilities.items()
            if self._sample_bool(probability)
        }

    def _sample_phrases(self, values: dict[str, str]) -> str:
        """Return a phrase for each of `values`, in random order, each after a space."""
        slots, names = self._sample_slots(values), self._rng.sample(list(values), len(values))
        return "".join(f" {sample_sentence(self._rng, 'phrase', name, **slots)}" for name in names)

    def _sample_slots(self, values: dict[str, str]) -> dict[str, str]:
        return sample_value_slots(self._rng, values, self._today)

    def _sample_text(self, key: str, **slots: str) -> str:
        return sample_sentence(self._rng, "caller", key, **slots)

    def _sample_bool(self, probability: float) -> bool:
        return self._rng.random() < probability

    def _add_user_turn(
        self,
        text: str,
        concepts: Sequence[str] = (),
        attributes: dict[str, str] | None = None,
        acts: Sequence[str] = (),
    ) -> None:
        text = text.lower() if self._sample_bool(0.4) else text[0].upper() + text[1:]
        self._state |= attributes or {}
        user = {
            "text": text,
            "concepts": list(concepts),
            "attributes": attributes,
            "acts": list(acts),
        }
        user = {key: value for key, value in user.items() if value}
        self._turns.append({"user": user, "state": dict(self._state)})

    def _add_answer(self, answer: str, keys: list[str], values: Row | None = None) -> None:
        slots = format_agent_values(values or {})
        text = " ".join(sample_sentence(self._rng, "agent", key, **slots) for key in keys)
        self._turns[-1] |= {"answer": answer, "answer_text": text}
        if values:
            self._turns[-1]["answer_values"] = values
        self._awaits_next_request = "more" in keys
