"""The dates of calls, from which "tomorrow" is counted."""

from collections.abc import Sequence

from dihana_dm.corpus.transcripts.records import Transcript
from dihana_dm.utils.date_column import DateColumn
from dihana_dm.utils.validation import format_value


def resolve_call_dates(transcripts: Sequence[Transcript]) -> list[Transcript]:
    """Return one file's `transcripts` with the text in `today` replaced by its ISO date, or None.

    Raises:
        InputError: A date is impossible, or no date of the file shows whether days come first.
    """
    texts = {each.today: each for each in reversed(transcripts) if each.today}
    column = DateColumn(texts)
    dates: dict[str | None, str | None] = {}
    for text, transcript in texts.items():
        day = column.parse_date(text, f"{transcript.file}, call {format_value(transcript.id)}")
        dates[text] = day.isoformat() if day else None
    return [each._replace(today=dates.get(each.today)) for each in transcripts]
