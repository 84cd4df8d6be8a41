-- A refund that names another currency than every sale with its order id has.
SELECT refund.file, refund.on_day, refund.code, min(sale.code)
FROM rated AS refund JOIN rated AS sale USING (conversion_id)
WHERE refund.is_conversion AND refund.revenue < 0 AND refund.is_stated AND sale.is_conversion AND sale.revenue > 0
GROUP BY ALL
HAVING bool_and(refund.code <> sale.code)
ORDER BY ALL
LIMIT 1
