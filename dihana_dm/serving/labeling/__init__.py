"""The page and the HTTP routes of `dihana-dm label`."""
