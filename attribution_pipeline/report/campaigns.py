"""Each channel's headline credit, shared among its campaigns.

The Markov model credits whole channels. A campaign gets the part of that credit that it has of its channel's
in `daily_credit`, so that a channel has one figure and its campaigns add up to it.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.arrays import Floats, ratio, sum_by
from attribution_pipeline.core.names import NO_CAMPAIGN
from attribution_pipeline.decisions.tables import floats
from attribution_pipeline.report.top_channels import MEASURES, TopChannels


def campaign_credit(daily: pa.Table, credit: TopChannels) -> pa.Table | None:
    """A row per campaign of each channel that has any, the largest first."""
    models = pc.unique(daily["model"]).to_pylist()
    # These models give every touch some credit, so all of a channel's credit finds a campaign.
    model = next((it for it in (credit.headline, "markov_per_journey", "linear") if it in models), None)
    own = daily.filter(pc.field("model") == (model or models[0]))
    columns = [*MEASURES, "spend"]
    rows = own.group_by(["channel", "campaign"], use_threads=False).aggregate([(it, "sum") for it in columns])
    channels = credit.channels["channel"].combine_chunks()
    named = pc.unique(rows.filter(pc.field("campaign") != NO_CAMPAIGN)["channel"])
    rows = rows.filter(pc.is_in(rows["channel"], named)).filter(pc.field("channel").isin(channels))
    if not len(rows):
        return None
    channel = pc.index_in(rows["channel"], channels).to_numpy()

    def shared(measure: str) -> Floats:
        weights = np.nan_to_num(floats(rows, f"{measure}_sum"))
        parts = ratio(weights, sum_by(channel, weights, len(channels))[channel])
        return np.asarray(parts * floats(credit.channels, measure)[channel])

    conversions, revenue, spend = shared("conversions"), shared("revenue"), floats(rows, "spend_sum")
    # Spend without a campaign need not have paid for the touches without one, so they get no ROAS.
    is_whole = credit.channels["no_roas_reason"].is_null().to_numpy()[channel]
    is_whole &= pc.not_equal(rows["campaign"], NO_CAMPAIGN).to_numpy() & (spend > 0)
    known = np.where(is_whole, spend, np.nan)
    figures = {"conversions": conversions, "revenue": revenue, "spend": np.where(spend > 0, spend, np.nan)}
    has_roas = credit.channels["roas"].is_valid().to_numpy()[channel]
    roas = np.where(has_roas, ratio(revenue, known, np.nan), np.nan)
    figures |= {"roas": roas, "cpa": ratio(known, conversions, np.nan)}
    table = rows.select(["channel", "campaign"])
    for name, values in figures.items():
        table = table.append_column(name, pa.array(values, from_pandas=True))
    return table.sort_by([("conversions", "descending"), ("channel", "ascending"), ("campaign", "ascending")])
