"""Credentials, which come from the environment and nowhere else."""

import base64
import os
from dataclasses import dataclass
from typing import Self

from kbqa.errors import InputError


@dataclass(frozen=True, repr=False)
class Credentials:
    user: str = ""
    password: str = ""
    token: str = ""
    digest: bool = False

    @classmethod
    def from_environment(cls) -> Self:
        user, password, token, scheme = (
            os.environ.get(f"KBQA_ENDPOINT_{name}", "") for name in ("USER", "PASSWORD", "TOKEN", "AUTH")
        )
        token = token.strip()
        if scheme.lower() not in ("", "basic", "digest", "bearer"):
            raise InputError("KBQA_ENDPOINT_AUTH must be basic, digest or bearer")
        if token and user:
            raise InputError("set KBQA_ENDPOINT_TOKEN or KBQA_ENDPOINT_USER, not both")
        if password and not user:
            raise InputError("KBQA_ENDPOINT_PASSWORD is set, but KBQA_ENDPOINT_USER is not")
        # http.client would refuse these with an error that quotes the secret.
        if not (token.isascii() and (token + user).isprintable()):
            raise InputError("KBQA_ENDPOINT_TOKEN or KBQA_ENDPOINT_USER holds a character that HTTP cannot carry")
        return cls(user, password, token, bool(user) and scheme.lower() == "digest")

    @property
    def authorization(self) -> str:
        """The header's value, or nothing where there are no credentials or they answer a challenge."""
        if self.token:
            return f"Bearer {self.token}"
        if self.user and not self.digest:
            return "Basic " + base64.b64encode(f"{self.user}:{self.password}".encode()).decode()
        return ""

    def redact(self, text: str) -> str:
        """For servers that echo the request in their error pages."""
        for secret in filter(None, (self.authorization.partition(" ")[2], self.password)):
            text = text.replace(secret, "***")
        return text
