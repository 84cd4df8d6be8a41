"""The report pages in a warehouse: a folder for each of a few windows, and a copy of the latest's page."""

import filecmp
import shutil
from collections.abc import Callable
from datetime import date
from pathlib import Path

from attribution_pipeline.core.atomic import replacing
from attribution_pipeline.warehouse.store import Store

_KEPT = 30
LATEST = "reports/latest.html"


def page_of(store: Store, last: date) -> Path:
    return store.root / "reports" / str(last) / "report.html"


def publish(store: Store, last: date, write: Callable[[Path], object]) -> Path:
    """`write` fills a folder. Any page can be made again, so few are kept, and none that is outdated."""
    page, draft = page_of(store, last), store.root / "drafts" / "report"
    shutil.rmtree(draft, ignore_errors=True)
    write(draft)
    page.parent.parent.mkdir(exist_ok=True)
    others = sorted(it for it in page.parent.parent.glob("????-??-??") if it != page.parent)
    current = [it for it in others if is_current(store, date.fromisoformat(it.name))][1 - _KEPT :]
    for folder in {*others, page.parent} - {*current}:
        # The page goes first: a folder without one counts as missing.
        (folder / page.name).unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
    draft.rename(page.parent)
    return page


def is_current(store: Store, last: date) -> bool:
    page, credit = page_of(store, last), store.files("attribution_report", [last])
    return bool(credit) and page.exists() and page.stat().st_mtime_ns >= credit[0].stat().st_mtime_ns


def mark_latest(store: Store, last: date) -> None:
    with replacing(store.root / LATEST) as copy:
        shutil.copyfile(page_of(store, last), copy)


def is_latest(store: Store, last: date) -> bool:
    page, copy = page_of(store, last), store.root / LATEST
    return page.exists() and copy.exists() and filecmp.cmp(page, copy, shallow=False)


def remove_all(store: Store) -> None:
    if (folder := (store.root / LATEST).parent).exists():
        shutil.rmtree(folder)
