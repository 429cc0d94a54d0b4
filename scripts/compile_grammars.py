"""Regenerate grammars/compiled.json. Run it after editing a bundled grammar; it needs pynini."""

from dihana_dm.nlu.grammar.compiler import PRECOMPILED_PATH, compile_bundled_grammars

PRECOMPILED_PATH.write_bytes(compile_bundled_grammars().encode())
print(f"Wrote {PRECOMPILED_PATH}")
