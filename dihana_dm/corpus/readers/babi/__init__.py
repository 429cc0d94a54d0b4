"""The reader for Dialog bAbI (Bordes and Weston)."""
