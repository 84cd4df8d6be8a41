"""The ids that a project has forgotten, kept beside its settings as salted hashes."""

import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Self

from attribution_pipeline.core.atomic import digest, replacing
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.errors import InputError

FORGOTTEN_FILE = "forgotten.txt"
_HEADING = (
    "# Salted hashes of the ids that `attribution forget` has removed. Keep this file with the settings."
)
_WHOLE = re.compile(r"salt=([0-9a-f]{32})((?: [0-9a-f]{64})*)")


@dataclass(frozen=True)
class Forgotten:
    salt: str = ""
    hashes: frozenset[str] = field(default=frozenset(), repr=False)
    """For each id, the SHA-256 of the salt followed by the id."""

    def __bool__(self) -> bool:
        return bool(self.hashes)

    @cached_property
    def key(self) -> str:
        return digest(self.salt, sorted(self.hashes))

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (file := folder / FORGOTTEN_FILE).is_file():
            return cls()
        words = re.sub("#.*", "", file.read_text("utf-8-sig", errors="replace")).split()
        if not (found := _WHOLE.fullmatch(" ".join(words))):
            raise InputError(
                f"{file} was not written by `attribution forget`. Restore it, or if it is a list of ids, "
                "give it another name."
            )
        return cls(found[1], frozenset(found[2].split()))

    def hash_of(self, key: str) -> str:
        return sha256(f"{self.salt}{key}".encode()).hexdigest()

    def with_keys(self, keys: Iterable[str]) -> Self:
        salted = type(self)(self.salt or secrets.token_hex(16))
        return type(self)(salted.salt, self.hashes).with_hashes(map(salted.hash_of, keys))

    def with_hashes(self, hashes: Iterable[str]) -> Self:
        return type(self)(self.salt, self.hashes.union(hashes))

    def save(self, folder: Path) -> None:
        with replacing(folder / FORGOTTEN_FILE) as draft:
            draft.write_text("\n".join([_HEADING, f"salt={self.salt}", *sorted(self.hashes), ""]), "utf-8")
