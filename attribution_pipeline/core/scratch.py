"""Private folders for temporary files. They hold user ids, so those of a killed process are removed."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from filelock import FileLock

_PREFIX = "attribution-"


@contextmanager
def private_folder(parent: Path | None = None) -> Iterator[Path]:
    parent = parent or Path(gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(parent)
    with (
        TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True) as name,
        FileLock(Path(name, "lock"), thread_local=False),
    ):
        Path(name, "in-use").touch()
        yield Path(name).absolute()


def remove_abandoned(parent: Path) -> None:
    """A folder's lock goes with its process. It is marked as in use only once the lock is held."""
    for marker in parent.glob(f"{_PREFIX}*/in-use"):
        with suppress(OSError), FileLock(marker.with_name("lock"), blocking=False):
            shutil.rmtree(marker.parent)
