"""Grammars in, phrases out.

Hearing: `srgs` reads a grammar, `compiler` compiles it, `grammar` spots its phrases, `mentions`
sorts them into fields, `values` resolves dates and hours, and `understanding` makes the turn.
Speaking: `phrases` picks the templates of an answer, and `templates` fills them.
"""
