-- A day's row that holds the sum of its others, if it names nothing or has a name such as "All".
SELECT rowid FROM {table}
WHERE first_day IS NOT NULL
WINDOW day AS (PARTITION BY first_day)
QUALIFY spend > 0 AND abs(2 * spend - sum(spend) OVER day) < 0.011 + spend / 10000 AND (
    ({is_unnamed}) OR ({is_suspect} AND count(*) OVER day > 2)
    OR regexp_matches(array_to_string(names, ' '), '(?i)^all (campaigns|channels|accounts|sources)')
)
