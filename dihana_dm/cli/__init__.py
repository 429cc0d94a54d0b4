"""The `dihana-dm` command. Modules import the library lazily, so that `--help` is fast."""
