-- Each row once, with a list of what every goal makes of it.
WITH listed AS (
    SELECT
        position, occurred_at, conversion_id,
        {left_out} AS reasons,
        {order_revenue} AS order_revenue,
        {order_refunds} AS order_refunds,
        count(*) FILTER (left_out = {COPY}) = {goals_of_row} AS is_copy,
        bool_or(left_out = {NETTED_REFUND}) AS is_netted
    FROM ({each_goal})
    GROUP BY position, occurred_at, conversion_id, goal_event
)
SELECT
    position, occurred_at, conversion_id, order_revenue, order_refunds,
    list_transform(reasons, lambda reason: CASE
        WHEN is_copy THEN {COPY}
        -- A copy is not stored, and another goal still needs this row.
        WHEN reason = {COPY} THEN {REPEATED_ORDER}
        WHEN reason = {STRAY_REFUND} AND is_netted THEN {ANOTHER_GOAL}
        ELSE reason
    END) AS left_out
FROM listed
