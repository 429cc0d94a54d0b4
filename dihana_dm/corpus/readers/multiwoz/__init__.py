"""MultiWOZ 2.0 to 2.4 (Budzianowski et al.), with each name qualified by its domain: `hotel.area`.

`layouts` reads each version's files into one form, `ontology` unifies their names, `dialogs`
converts that form to turns, and `matches` counts the rows of the published databases.
"""
