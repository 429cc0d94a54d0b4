"""The railway domain of the DIHANA task: a GTFS timetable backend and the corpus's readers.

`gtfs` loads a feed, `stations` resolves names to stops, `transit_graph` and `through_trips`
search for `rides`, `filters` applies the caller's constraints, `report` formats the results, and
`timetable` combines them into the backend.
"""

from dihana_dm.railway.timetable import Timetable

__all__ = ["Timetable"]
