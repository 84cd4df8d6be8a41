-- Spend rows as origins. Where touches have no sources, a bare source or campaign is the channel.
-- Elsewhere a bare source was paid for, and must not be grouped as that site's organic traffic.
SELECT
    day, spend, detail, campaign, campaign_id, segments,
    platform AS paid_to,
    coalesce(channel, campaign_channel, CASE WHEN {source_is_channel} AND medium IS NULL
        THEN coalesce(source, CASE WHEN exporter_source IS NULL THEN campaign END) END) AS channel,
    coalesce(source, exporter_source) AS source,
    coalesce(medium, CASE WHEN {assume_paid} AND coalesce(source, exporter_source) IS NOT NULL THEN 'cpc' END) AS medium,
    -- Spend that the file gives no channel follows its campaign's touches.
    spent.channel IS NULL AS follows_campaign,
    spent.medium IS NOT NULL AND follows_campaign AND campaign IS NOT NULL AS has_medium
FROM {rows} AS spent
