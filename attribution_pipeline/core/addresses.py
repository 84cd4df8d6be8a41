"""The URLs of databases and buckets, and how their passwords stay out of all that we show or store."""

import os
import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import quote, unquote

from attribution_pipeline.core.errors import InputError

_HIDDEN = "***"
_SCHEME = r"[A-Za-z][\w+.-]+://"
# A password that was not escaped can hold any character, so it runs to the last @.
_LOGIN = re.compile(
    rf"({_SCHEME}[^:/\s]*:|^[^:/\s]{{2,}}:(?!//))(?!\d+[/?][^@]*[=/][^@]*@)(.+)(?=@)", re.DOTALL
)
_PARAMETER = re.compile(
    r"(?i)((?:^|[?&;\s])[\w.-]*(?:pass|pwd|secret|token|key|credential|sig|connect(?!_timeout))[\w.-]*\s*=\s*)"
    r"('[^']*'|[^&\s]+)"
)


def is_url(text: object) -> bool:
    return isinstance(text, str) and bool(re.match(_SCHEME, text))


def without_password(text: str) -> str:
    if not re.search(r"(?i)://|:.*@|\b(password|pwd)\s*=", text):
        return text
    return _PARAMETER.sub(rf"\1{_HIDDEN}", _LOGIN.sub(rf"\1{_HIDDEN}", text))


@dataclass(frozen=True)
class Address:
    """The URL of a database or a bucket. As text it has no password."""

    url: str = field(repr=False)

    @classmethod
    def of(cls, setting: str) -> Self:
        """`env:NAME` stands for that variable's value."""
        if setting.startswith("env:"):
            name = setting.removeprefix("env:").strip()
            if not (setting := os.environ.get(name, "").strip()):
                raise InputError(
                    f"The environment variable {without_password(name)} is not set. Set it to the URL, "
                    "for the daemon too if one runs."
                )
        return cls(_LOGIN.sub(lambda it: it[1] + quote(unquote(it[2]), safe=""), setting))

    def __str__(self) -> str:
        return without_password(self.url)

    @property
    def scheme(self) -> str:
        """The scheme in lower case and without a driver's name. It is empty for a path."""
        return re.split(r"[+:]", self.url)[0].lower() if is_url(self.url) else ""

    def hide_in(self, message: str) -> str:
        """A library's message may quote the URL, or only its password."""
        found = [it[2] for pattern in (_LOGIN, _PARAMETER) for it in pattern.finditer(self.url)]
        for secret in sorted({*found, *map(unquote, found)}, key=len, reverse=True):
            message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", _HIDDEN, message)
        return message
