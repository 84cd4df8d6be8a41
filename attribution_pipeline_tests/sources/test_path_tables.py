import json
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import pandas as pd
import polars as pl
import pytest

from attribution_pipeline.core.errors import InputError

EXPECTED = [("Email > Direct > Direct", 3, 1200.5, 0), ("Direct", 4, 10, 0)]
TABLES = {
    "ChannelAttribution": "path;total_conversions;total_conversion_value;total_null\n"
    "Email > Direct > Direct;3;1200.5;0\nDirect;4;10;0\n",
    "Universal Analytics": "# ---\n# Top Conversion Paths\n# ---\n\n"
    "MCF Channel Grouping Path,Conversions,Conversion Value\n"
    'Email > Direct × 2,3,"$1,200.50"\nDirect,4,$10.00\n,9,"$1,500.00"\n\nDay Index,Conversions\n3/1/26,9\n',
    "GA4": "# Attribution paths\n\nPrimary channel group,Key events,Purchase revenue,Days to key event\n"
    '"[""Email"",""Direct"" × 2]",3,1200.5,1\n"[""Direct""]",4,10,0\n',
    "any name for the path": "route,conversions,revenue\nEmail->Direct->Direct,3,1200.5\nDirect,4,10\n",
    "totals": "path,conversions,revenue\nEmail>Direct>Direct,3,1200.5\nDirect,4,10\nAll paths,7,1210.5",
    "a GA4 exploration": "path,Key events,revenue\n,9,1500,Grand total\n"
    "Email > Direct x 2,3,1200.5\nDirect,4,10",
    "a column per step": "step_2,step_1,step_10,conversions,value\n"
    "Direct,Email,Direct,3,1200.5\nNA,Direct,,4,10\n",
    "JSON Lines": '{"path": ["Email", "Direct", "Direct"], "conversions": 3, "revenue": 1200.5}\n'
    '{"path": ["Direct"], "conversions": 4, "revenue": 10}\n',
}


@pytest.mark.parametrize("layout", TABLES)
def test_layouts(read, layout):
    assert read(TABLES[layout]).rows == EXPECTED


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("paths", [[it[0] for it in EXPECTED], [it[0].split(" > ") for it in EXPECTED]])
def test_frames(read, frame, paths):
    assert read(frame({"path": paths, "conversions": [3, 4], "revenue": [1200.5, 10.0]})).rows == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "user_id,date,journey,converted\n1,2026-03-01,A > B,yes\n2,2026-03-01,A,no\n",
        "user_id,date,channels,converted\n1,2026-03-01,\"['A', 'B']\",True\n2,2026-03-01,['A'],False\n",
        "user,click_1,click_2,conversion\n1,A,B,1\n2,A,,0\n",
        "Paths\nstart > A > B > conv\nstart > A > null\n",
        "path,count\nA > B > Conversion,1\nA > No conversion,1\n",
        "path,conversions,non_conversions\n(start) > A > B > (conversion),1,0\n(start) > A > (null),0,1\n",
    ],
)
def test_journeys_that_did_not_convert(read, text):
    assert read(text).rows == [("A > B", 1, 0, 0), ("A", 0, 0, 1)]


@pytest.mark.parametrize(
    "paths",
    [
        ["(start) > A > (conversion)", "A > (null)"],
        ["A > Conversion", "Conversion > A"],
        ["A > Purchase", "B"],
    ],
)
def test_channels_named_like_outcomes_are_kept(read, paths):
    table = read("path,conversions\n" + "".join(f"{path},2\n" for path in paths))
    assert table.rows == [(path, 2, 0, 0) for path in paths]


def test_a_pages_path_does_not_make_a_path_table(read):
    with pytest.raises(InputError, match=r"columns\.user_id"):
        read("who,timestamp,channel,path,conversion\nu,2026-03-01,A,/cart,1\n")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("A,-1", "line 3, column conversions: '-1.0' is negative"),
        ("A,many", "line 3, column conversions: 'many' is not a number"),
        ("A × 99999999999999999999,1", "passes the limit of 10,000 touches"),
    ],
)
def test_bad_paths(read, row, message):
    with pytest.raises(InputError, match=message):
        read(f"path,conversions\nB,1\n{row}\n")


def test_a_table_without_counts_names_the_setting(read):
    with pytest.raises(InputError, match=r"columns\.conversions"):
        read("path,wins\nA > B,1\n")


def test_tables_read_at_once_stay_apart(read, tmp_path):
    for count in range(8):
        (tmp_path / f"{count}.csv").write_text(f"path,conversions\nA > B,{count}\n")
    with ThreadPoolExecutor(4) as pool:
        tables = pool.map(read, sorted(tmp_path.iterdir()))
    assert [table.rows[0][1] for table in tables] == list(range(8))


def _runs(path, spell):
    runs = [(name, len(list(run))) for name, run in groupby(path)]
    return [spell(name) + f" × {count}" * (count > 1) for name, count in runs]


SPELLINGS = {
    "spaced": " > ".join,
    "tight": ">".join,
    "arrows": " -> ".join,
    "drawn arrows": " → ".join,
    "pipes": "|".join,
    "runs": lambda path: " > ".join(_runs(path, str)),
    "quoted": lambda path: " > ".join(f'"{name}"' for name in path),
    "JSON": json.dumps,
    "JSON with runs": lambda path: f"[{','.join(_runs(path, json.dumps))}]",
    "Python": repr,
}
CHANNELS = [
    "Direct",
    "google / cpc",
    "(none)",
    "E-Mail",
    "Référence",
    "Banner 300×250",
    "Promo #1",
    "x",
    "7",
    "a, b",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("seed", range(5))
def test_random_paths_come_back_as_they_were(read, spelling, seed):
    rng = random.Random(seed)
    channels = rng.sample(CHANNELS, 4)
    paths = [rng.choices(channels, k=rng.randint(1, 8)) for _ in range(50)]
    table = read(pd.DataFrame({"path": map(SPELLINGS[spelling], paths), "conversions": 2}))
    assert [row[0] for row in table.rows] == [" > ".join(path) for path in paths]
