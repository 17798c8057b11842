"""Who may see the dashboard and its API, which show customers' words."""

from dataclasses import dataclass, field
from secrets import compare_digest
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import (
    HTTPAuthorizationCredentials,
    HTTPBasic,
    HTTPBasicCredentials,
    HTTPBearer,
)


@dataclass(frozen=True)
class Access:
    token: str | None = field(repr=False)
    on_loopback: bool

    @property
    def is_closed(self) -> bool:
        return not (self.token or self.on_loopback)

    async def check(
        self,
        request: Request,
        bearer: Annotated[
            HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))
        ],
        basic: Annotated[HTTPBasicCredentials | None, Depends(HTTPBasic(auto_error=False))],
    ) -> None:
        if self.is_closed:
            raise HTTPException(403, "Off loopback, set ASPECTSTREAM_HTTP_TOKEN on the worker.")
        if self.token:
            given = bearer.credentials if bearer else basic.password if basic else ""
            if not compare_digest(given.encode(), self.token.encode()):
                challenge = {"WWW-Authenticate": 'Basic realm="aspectstream"'}
                raise HTTPException(401, "Give the token as the password.", challenge)
            return

        # Any web page can point its own name at loopback, and then read what we serve.
        listening, _ = request.scope["server"]
        if request.url.hostname not in ("localhost", "127.0.0.1", "::1", listening):
            raise HTTPException(403, "Open this as localhost, or set ASPECTSTREAM_HTTP_TOKEN.")
