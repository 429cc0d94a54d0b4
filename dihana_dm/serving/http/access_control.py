"""Request authorization: by bearer token or, without one, by loopback address."""

import secrets
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.types import Scope

from dihana_dm.errors import InputError

MIN_TOKEN_LENGTH = 16
_TOKEN_HINT = "to accept remote clients, configure a token"


class AccessControl:
    """Accepts requests that carry `token` or, if it is None, same-origin loopback requests.

    Raises:
        InputError: if `token` is not ASCII or is shorter than `MIN_TOKEN_LENGTH`.
    """

    def __init__(self, token: str | None) -> None:
        if token is not None and not (token.isascii() and len(token.strip()) >= MIN_TOKEN_LENGTH):
            # The value is a secret, so the message omits it.
            raise InputError(f"token must consist of at least {MIN_TOKEN_LENGTH} ASCII characters")
        self._token = token.strip().encode() if token else None

    def authorize_request(self, scope: Scope) -> None:
        """Raise `HTTPException` (401 or 403) unless the request in `scope` is allowed."""
        headers = dict(scope["headers"])
        if self._token:
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not secrets.compare_digest(token, self._token):
                detail = "send the service's token, as 'Authorization: Bearer TOKEN'"
                raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
            return
        # The Host check prevents DNS rebinding, and the Origin check cross-site request forgery.
        address, port = scope.get("server") or ("", None)
        host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
        if not (_is_loopback_header(host) and (port is None or is_loopback(address))):
            raise HTTPException(403, f"the host must be localhost or 127.0.0.1; {_TOKEN_HINT}")
        if origin and origin.partition(b"://")[2] != host:
            raise HTTPException(403, f"the Origin header must match the host; {_TOKEN_HINT}")


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    """Return whether `host` is "localhost" or a loopback IP address."""
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=64)
def _is_loopback_header(host_header: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header.decode()}").hostname or "")
    except ValueError:
        return False
