SELECT
    {keys},
    path,
    user_group,
    count_if(converted)::DOUBLE AS conversions,
    fsum(revenue) AS revenue,
    count_if(NOT converted)::DOUBLE AS non_conversions,
    segments,
    goal
FROM {journeys}
GROUP BY ALL
