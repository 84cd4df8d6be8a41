SELECT
    path,
    user_group,
    segments,
    first_window,
    last_window,
    count_if(converted)::DOUBLE AS conversions,
    fsum(revenue) AS revenue,
    count_if(NOT converted)::DOUBLE AS non_conversions
FROM ({held})
GROUP BY ALL
