"""The service's defaults, kept apart so that `--help` need not import the service."""

DEFAULT_STORE = "conversations.sqlite"
MEMORY_STORE = ":memory:"
DEFAULT_TTL = 3600
DEFAULT_TIMEOUT = 10.0
DEFAULT_RATE_LIMIT = 500
TOKEN_VARIABLE = "DIHANA_DM_TOKEN"
