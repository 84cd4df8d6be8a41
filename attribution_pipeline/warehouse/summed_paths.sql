SELECT
    {keys},
    path,
    user_group,
    sum(converted::INTEGER)::DOUBLE AS conversions,
    fsum(revenue) AS revenue,
    sum((NOT converted)::INTEGER)::DOUBLE AS non_conversions,
    segments,
    goal
FROM {journeys}
GROUP BY ALL
