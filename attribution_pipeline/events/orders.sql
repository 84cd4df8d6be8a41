-- The rows that are marked as conversions, taken together by order. Only those that change are returned.
WITH marked AS (
    SELECT
        position, recency, is_list, ids_per_user, occurred_at, date_only, conversion_id, event_id, item, refunded,
        goal_event, order_status AS status,
        coalesce(user_id, device_id, account_id) AS buyer,
        coalesce(revenue, 0) AS amount,
        amount < 0 OR status IS NOT DISTINCT FROM {REFUND} AS is_refund
    FROM {rows} JOIN exports USING (file)
    WHERE is_conversion AND {is_of_goal}
), in_doubt AS (
    -- Most orders have one plain row. The hashes only narrow the search.
    FROM marked
    WHERE is_refund OR status <> {PLACED} OR refunded IS NOT NULL
        OR hash(conversion_id) IN (SELECT hash(conversion_id) FROM marked GROUP BY ALL HAVING count(conversion_id) > 1)
        OR hash(event_id) IN (SELECT hash(event_id) FROM marked GROUP BY ALL HAVING count(event_id) > 1)
), delivered AS (
    -- Short event ids can start again in each file, so the amount or the instant must be the same too.
    SELECT *, event_id IS NOT NULL AND recency < greatest(
        max(recency) OVER (PARTITION BY event_id, occurred_at),
        max(recency) OVER (
            PARTITION BY event_id, if(strlen(split_part(event_id, chr(31), 1)) < {unique_length}, amount, 0)
        )
    ) AS is_resent
    FROM in_doubt
), buyers AS (
    SELECT
        conversion_id, buyer, min(occurred_at) AS first_at, arg_min(amount, (occurred_at, position)) AS amount,
        bool_or(is_list) AS is_list, bool_or(ids_per_user) AS ids_per_user, bool_or(date_only) AS date_only
    FROM delivered
    WHERE conversion_id IS NOT NULL AND buyer IS NOT NULL AND NOT is_refund AND NOT is_resent
    GROUP BY ALL
), parts AS (
    -- Two shops, or a count for each customer, can give different orders one id. Another buyer's row is of
    -- the first buyer's order only if it has its instant, or is a receipt for the same amount.
    SELECT conversion_id, buyer, CASE
        WHEN ids_per_user OR count(*) OVER (PARTITION BY conversion_id) > {most_buyers} THEN row_number() OVER id
        WHEN first_at = first(first_at) OVER id AND (date_only IS NOT TRUE OR amount = first(amount) OVER id) THEN 1
        WHEN NOT is_list AND amount IN (0, first(amount) OVER id) THEN 1
        ELSE row_number() OVER id
    END AS part
    FROM buyers
    WINDOW id AS (PARTITION BY conversion_id ORDER BY first_at, buyer)
), keyed AS (
    SELECT
        *,
        dense_rank() OVER (
            ORDER BY conversion_id, if(conversion_id IS NULL OR is_resent, position::HUGEINT + {far}, coalesce(part, 1))
        ) AS "order",
        -- A list of orders restates a whole order. In a log, and among refunds, each instant is an event.
        CASE WHEN is_refund OR NOT is_list OR status = {REFUNDED} THEN occurred_at END AS event_at
    FROM delivered LEFT JOIN parts USING (conversion_id, buyer)
), versioned AS (
    SELECT *, is_resent OR recency < max(recency) OVER (PARTITION BY "order", is_refund, item, occurred_at)
        OR recency < greatest(
            max(recency) OVER (PARTITION BY "order", is_refund, item, event_at),
            max(recency) FILTER (item IS NULL) OVER (PARTITION BY "order", is_refund, event_at),
            CASE WHEN item IS NULL THEN max(recency) OVER (PARTITION BY "order", is_refund, event_at) END
        ) AS is_copy
    FROM keyed
), retried AS (
    -- A purchase that follows a failed attempt places the order, though it has no status of its own.
    SELECT * REPLACE (coalesce(status, CASE
        WHEN occurred_at = min(occurred_at) FILTER (status IS NULL AND NOT is_refund) OVER (PARTITION BY "order")
            AND occurred_at > min(occurred_at) OVER (PARTITION BY "order")
        THEN {PLACED}
    END) AS status)
    FROM versioned
    WHERE NOT is_copy
), judged AS (
    -- The last status of the whole order stands, and so does that of each item.
    SELECT *, list_filter(
        [
            arg_max(status, (occurred_at, recency, position)) FILTER (NOT is_refund AND item IS NULL)
                OVER (PARTITION BY "order"),
            arg_max(status, (occurred_at, recency, position)) FILTER (NOT is_refund) OVER (PARTITION BY "order", item),
            status
        ],
        lambda it: it IN ({CANCELLED}, {NOT_WON})
    )[1] AS voided
    FROM retried
), lined AS (
    SELECT
        *,
        NOT is_refund AND voided IS NULL AS is_sale,
        min(occurred_at) FILTER (is_sale AND amount > 0) OVER (PARTITION BY "order", item) AS priced_at,
        is_sale AND amount > 0 AND occurred_at = priced_at AND 1 = row_number() OVER (
            PARTITION BY "order", is_sale, amount > 0, item, if({amounts_add_up}, amount, 0)
            ORDER BY occurred_at, position
        ) AS is_line
    FROM judged
), totals AS (
    SELECT
        "order",
        arg_min(position, (buyer IS NULL, occurred_at, position)) FILTER (is_sale) AS leader,
        arg_min(occurred_at, (buyer IS NULL, occurred_at, position)) FILTER (is_sale) AS ordered_at,
        bool_or(NOT is_refund) AS is_known,
        coalesce(fsum(amount ORDER BY amount) FILTER (is_line), 0) AS gross,
        -- One refund can be told both on the order's row and by a row of its own, so the largest telling counts.
        least(gross, greatest(
            0,
            -fsum(amount ORDER BY amount) FILTER (is_refund),
            CASE WHEN bool_or(is_refund AND amount = 0) THEN gross END,
            fsum(refunded ORDER BY refunded) FILTER (is_line AND item IS NOT NULL),
            fsum(amount ORDER BY amount) FILTER (is_line AND status = {REFUNDED} AND refunded IS NULL),
            max(coalesce(refunded, CASE WHEN status = {REFUNDED} THEN coalesce(nullif(amount, 0), 'infinity') END))
                FILTER (is_sale)
        )) AS refunds
    FROM lined
    GROUP BY "order"
), settled AS (
    SELECT
        position, occurred_at, conversion_id, goal_event,
        CASE
            WHEN position = leader THEN NULL
            WHEN is_refund THEN if(is_known, {NETTED_REFUND}, {STRAY_REFUND})
            WHEN voided IS NOT NULL THEN voided
            WHEN is_line OR (occurred_at = ordered_at AND (amount = 0 OR is_list)) THEN {LINE_ITEM}
            ELSE {REPEATED_ORDER}
        END AS left_out,
        CASE WHEN position = leader THEN nullif(gross, amount) END AS order_revenue,
        CASE WHEN position = leader AND {takes_refunds_off} THEN nullif(refunds, 0) END AS order_refunds
    FROM lined JOIN totals USING ("order")
)
FROM settled WHERE left_out IS NOT NULL OR order_revenue IS NOT NULL OR order_refunds IS NOT NULL
UNION ALL BY NAME
SELECT position, occurred_at, conversion_id, goal_event, {COPY} AS left_out FROM versioned WHERE is_copy
