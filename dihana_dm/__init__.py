"""A dialog manager that learns from a few hundred logged calls what to say next.

>>> from dihana_dm import DialogManager
>>> call = DialogManager(task="dihana").fit("synthetic-dihana").start()
>>> decision = call.respond("(Hour@0.9)(Destination=Granada@0.4)")
>>> decision.register
'100002200001000'
>>> decision.answer.acts[0].kind
'Confirmation'
"""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that answering never loads the rest.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
