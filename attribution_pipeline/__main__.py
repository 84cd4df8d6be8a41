"""The command as a process of its own."""

import gc
import os
import sys

from attribution_pipeline.cli import main


def _unless_from_pymysql(error: "sys.UnraisableHookArgs") -> None:
    """After a lost connection, its destructors would print tracebacks around our own message."""
    if not str(getattr(error.object, "__module__", "")).startswith("pymysql"):
        sys.__unraisablehook__(error)


def run() -> None:
    # Our matrices are small, and BLAS's waiting threads take the cores from DuckDB.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Looking for cycles among freshly imported modules is a fifth of a small report's time.
    gc.set_threshold(200_000)
    sys.unraisablehook = _unless_from_pymysql
    try:
        main(prog_name="attribution")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
