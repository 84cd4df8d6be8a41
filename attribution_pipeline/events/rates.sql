-- Each row that has an amount, with its currency's rate on its day. Failing that, GA4's dollars serve.
SELECT priced.*, coalesce(own.rate, dollars / abs({amount}) * dollar.rate) AS rate
FROM (
    SELECT *, coalesce(currency, sole) AS code, {day} AS on_day, 'USD' AS usd
    FROM {rows} JOIN file_currencies USING (file)
    WHERE {amount} <> 0
) AS priced
ASOF LEFT JOIN rates AS own ON own.currency = code AND on_day >= own.day
ASOF LEFT JOIN rates AS dollar ON dollar.currency = usd AND on_day >= dollar.day
