"""Safety rule 1: an action runs only after a sure yes to a read-back of exactly its arguments.

`approval` alone decides whether an action may run, from the committed answer and the caller's
reply. `gate` then replaces the selector's answer wherever a transaction is concerned, and
`pipeline` adds both to the stages of a turn.
"""
