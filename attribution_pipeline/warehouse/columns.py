"""What each stored column means. A name means the same in every table."""

from collections.abc import Mapping

from attribution_pipeline.events.log import LOG_COLUMNS

_MEANINGS = {name: text for name, (_, text) in LOG_COLUMNS.items()} | {
    "day": "The calendar day, in input.timezone.",
    "window_start": "The window's first day.",
    "window_end": "The window's last day, which names its partition.",
    "user_id": "The person. A device that no login explains stands for one.",
    "user_group": "One of 40 groups into which users are hashed, for intervals and held-out tests.",
    "channel": "The channel's name, as the input spells it.",
    "channel_key": "The name without differences of case, form or spacing. Join on this.",
    "conversions": "Conversions made, or credited.",
    "revenue": "Revenue made, or credited.",
    "non_conversions": "Journeys that did not convert.",
    "spend": "The amount spent.",
    "platform": "The ad platform, or the source if that is no known platform.",
    "campaign_id": "The campaign's id on its platform.",
    "has_medium": "The spend names its medium, so it keeps its channel if its campaign has touches there.",
    "no_roas_reason": "Why a channel with spend has no ROAS or CPA.",
    "ended_at": "The time of the conversion, or of the last touch.",
    "converted": "Whether the journey ended in a conversion.",
    "path": "The channel keys of its touches, in order. Empty for an unattributed conversion.",
    "touched_at": "The time of each touch on the path.",
    "continues": "When the earlier day's row that this one replaces ended. Not in the view.",
    "outcome": "How the rows were used, or why they were not.",
    "rows": "The number of rows.",
    "model": "The model.",
    "order": "The touches per Markov state.",
    "states": "The number of states.",
    "log_loss": "Per held-out step. Lower is better.",
    "outcome_log_loss": "Per held-out journey, of whether it converted.",
    "roc_auc": "How well held-out converting journeys are ranked above the others.",
    "top_decile_lift": "The conversion rate of the best-ranked tenth, over that of all.",
    "chosen": 'Whether order = "auto" takes this order.',
    "from_state": "(start), or the channel keys of the last touches.",
    "to_state": "The next state, (conversion) or (null).",
    "journeys": "How often the move was made.",
    "probability": "The move's part of all moves from its state.",
    "visits": "How often from_state was entered.",
    "mean_revenue": "What a conversion from this state earns.",
    "removal_effect": "The part of conversions that the chain loses without the channel.",
    "revenue_removal_effect": "The same for revenue.",
    "in_visit_share": "The part of the timing credit that came during the touch's own visit.",
    "trailing": "How much likelier a touch is to follow other visits than to precede them, from 0 to 1.",
    "delay_days": "The fitted median time from a touch to the order that it causes.",
    "declined": "Why time_to_event gives no estimate.",
    "conversions_without_group": "The estimate without each user group in turn.",
    "revenue_without_group": "The same for revenue.",
    "conversion_key": "The day, and the conversion's number within it.",
    "converted_at": "The conversion's time.",
    "share": "The part of the window's conversions.",
    "touched_conversions": "The conversions of the journeys that contain the channel.",
    "touched_revenue": "The revenue of those journeys.",
    "roas": "Credited revenue over spend.",
    "cpa": "Spend over credited conversions.",
    "conversions_vs_last_touch": "Credited conversions, less those that last touch gives.",
    "revenue_vs_last_touch": "The same for revenue.",
    "verdict": "Whether the timing of orders bears out the Markov credit.",
    "exceeds_touched": "The credit is more than the journeys that contain the channel earned.",
    "caution": "Why the figures deserve less trust.",
    "days_before_data": "The window's days before the first event.",
    "days_without_events": "The window's later days that have no events.",
    "provisional": "Logins still to come can change the window.",
    "last_day_has_events": "False for a window that ends in a gap, or after the data.",
}


def meaning(column: str, own: Mapping[str, str]) -> str:
    """`own` are those of the column's table."""
    measure, _, side = column.rpartition("_")
    if side in ("low", "high"):
        return f"The {side} end of the 95% interval of {measure}."
    return own.get(column) or _MEANINGS[column]
