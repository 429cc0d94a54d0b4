"""The data types of a dialog, and their notation and file formats.

A `Task` defines the fields. The tracker applies a `UserTurn` to the `Register`, which yields a
`Situation`. The system replies with an `Answer`, which the task maps to a `ResolvedAnswer`.
"""
