"""Selection of one answer from a policy's scores.

`generators` proposes candidates in order of preference. `selector` returns the first one that
passes the application's `rules` and the guard's `filters`, or transfers the call.
"""
