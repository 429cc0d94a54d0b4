"""The number of database rows that match a caller's constraints, which the wizards could see."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import replace
from functools import cache
from posixpath import basename

from dihana_dm.corpus.corpus import Dialog
from dihana_dm.corpus.files import CorpusFile
from dihana_dm.corpus.readers.multiwoz.ontology import DONT_CARE
from dihana_dm.corpus.readers.utterances import translate_schema_errors
from dihana_dm.dialog.domain import get_prefix

_DATABASE_SUFFIX = "_db.json"
_SEARCH_DOMAINS = ("attraction", "hotel", "restaurant", "train")
_MATCH_COUNTS = ("none", "one", "many")


class MatchCounter:
    """Adds the context `matches` to user turns, as a `Database` does in a live call.

    The constraints come from the user's acts. The annotated states are never an input.

    Args:
        files: The corpus's files, among which are databases such as `hotel_db.json`, or none.

    Raises:
        InputError: If a database is not a JSON list of objects.
    """

    def __init__(self, files: Sequence[CorpusFile]) -> None:
        self._rows: dict[str, list[dict[str, str]]] = {}
        for file in files:
            if (domain := basename(file.name).removesuffix(_DATABASE_SUFFIX)) in _SEARCH_DOMAINS:
                rows = file.read_json_list("rows")
                with translate_schema_errors(file.location):
                    self._rows[domain] = [
                        {key.lower(): str(cell).lower() for key, cell in row.items()}
                        for row in rows
                    ]
        self._find_row_mask = cache(self._compute_row_mask)

    def add_context(self, dialog: Dialog, only_domain: str | None) -> Dialog:
        """Return `dialog` with the context. `only_domain` is the domain of unqualified names."""
        constraints: dict[str, dict[str, str]] = defaultdict(dict)
        turns, domain = [], only_domain or ""
        for turn in dialog.turns:
            for name, item in turn.user.attributes.items():
                prefix, _, slot = name.rpartition(".")
                constraints[only_domain or prefix][slot] = item.value.lower()
            domains = [only_domain or get_prefix(name) for name in turn.user.concepts]
            if domains and domain not in domains:
                domain = domains[0]
            if domain in self._rows:
                context = {"matches": self._count_matches(domain, constraints[domain])}
                turns.append(replace(turn, user=turn.user.with_context(context)))
            else:
                turns.append(turn)
        return replace(dialog, turns=tuple(turns))

    def _count_matches(self, domain: str, constraints: Mapping[str, str]) -> str:
        row_mask = (1 << len(self._rows[domain])) - 1
        for slot, value in constraints.items():
            row_mask &= self._find_row_mask(domain, slot, value)
        return _MATCH_COUNTS[min(row_mask.bit_count(), 2)]

    def _compute_row_mask(self, domain: str, slot: str, value: str) -> int:
        rows = self._rows[domain]
        if value == DONT_CARE or not any(slot in row for row in rows):
            return -1
        cells = (row.get(slot, "") for row in rows)
        return sum(1 << index for index, cell in enumerate(cells) if _is_match(slot, cell, value))


def _is_match(slot: str, cell: str, value: str) -> bool:
    if slot in ("leaveat", "arriveby"):
        time = value.zfill(len("09:00"))
        return cell >= time if slot == "leaveat" else cell <= time
    return cell.replace(" ", "") == value.replace(" ", "") or (slot == "name" and value in cell)
