"""Channels that reach people who already mean to buy, so that orders follow them whatever their effect."""

import re
from collections.abc import Sequence

import numpy as np

from attribution_pipeline.core.arrays import Floats

_FOLLOWS_INTENT = re.compile(
    r"\bre ?(target|market)|\b(rmkt|rtg|rlsa)\b|coupon|voucher|cash ?back"
    r"|(promo|discount) code|abandon|\bcart\b"
)
_BRAND = re.compile(r"\b(brand(ed)? ?(search)?|trademark)\b")
_NOT_BRAND_SEARCH = re.compile(
    r"\b(non?|not|un|ex) brand|\b(generic|awareness|video|youtube|tv|display|social|content|ambassadors?)\b"
)
_WHOLLY_TRAILING = 0.5


def sought_out(keys: Sequence[str], trailing: Floats) -> Floats:
    """From 0 to 1 for each channel key, by its name or by how far its touches trail other visits.

    In a log, brand search looks just like generic search. Only the name tells them apart.
    """
    return np.maximum([_named(key) for key in keys], np.minimum(trailing / _WHOLLY_TRAILING, 1))


def _named(key: str) -> float:
    words = re.sub(r"[\W\d_]+", " ", key)
    is_brand_search = _BRAND.search(words) and not _NOT_BRAND_SEARCH.search(words)
    return float(bool(is_brand_search or _FOLLOWS_INTENT.search(words)))
