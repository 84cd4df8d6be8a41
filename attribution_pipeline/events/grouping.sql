-- A channel for each origin: the user's rules, then the file's own channel, then GA4's default groups.
WITH listed AS (
    SELECT kind, unnest(string_split(hosts, ' ')) AS host FROM {listed} AS lists(kind, hosts)
), tidied AS (
    SELECT
        *,
        regexp_replace(site, '^www\.', '') AS own_site,
        regexp_replace(lower(source), {placeholder}, '') AS tag_source,
        regexp_replace(lower(medium), {placeholder}, '') AS tag_medium
    FROM {origins}
), hosted AS (
    SELECT
        *,
        coalesce(tag_source, '') = '' AS is_untagged,
        coalesce(tag_medium, '') IN ('', 'referral') AS is_plain_link,
        regexp_replace(coalesce(nullif(tag_source, ''), referrer, ''), '^(www\.|android-app://)|/$', '', 'g') AS sender,
        {tag_platform} AS tag_platform
    FROM tidied
), resolved AS (
    SELECT
        *,
        -- An Android app's package begins with its maker's domain, backwards.
        coalesce(app_host, CASE WHEN NOT regexp_matches(sender, '^com\.google\.|mail')
            THEN regexp_replace(sender, '^(com|org|ai)\.([^.]{{4,}})(\..*)?$', '\2.\1') END, sender) AS host
    FROM hosted
    LEFT JOIN {apps} AS apps(sender, app_host) USING (sender)
    LEFT JOIN {clicks} AS clicks(click_id, click_platform, click_source, click_medium) USING (click_id)
), referred AS (
    SELECT
        *,
        coalesce(is_plain_link AND regexp_full_match(host, {payment_domains}), false) AS is_return,
        is_plain_link AND coalesce(
            ends_with('.' || host, '.' || own_site)
            OR (contains(host, '.') AND ends_with(own_site, '.' || host))
            OR regexp_full_match(host, {own_domains})
            OR (is_return AND host NOT IN (SELECT host FROM listed)),
            false
        ) AS is_internal
    FROM resolved
), clicked AS (
    SELECT
        *,
        -- A link that is passed on keeps its click id, so tags that name another source outrank it.
        click_platform IS NOT NULL AND (is_untagged OR is_internal OR tag_platform IS NOT DISTINCT FROM click_platform)
            AS is_ad_click,
        -- Otherwise a click id outranks tags that do not already say the click was paid for.
        is_ad_click AND NOT regexp_full_match(coalesce(tag_medium, ''), {paid} || '|' || {display}) AS is_auto_tagged
    FROM referred
), sourced AS (
    SELECT
        *,
        CASE
            WHEN is_auto_tagged OR (is_untagged AND is_ad_click) THEN click_source
            WHEN host <> '' AND NOT is_internal THEN host
            WHEN click_id = 'fbclid' THEN 'facebook'  -- Facebook adds it to unpaid links too.
            ELSE ''
        END AS from_source,
        CASE
            WHEN is_auto_tagged THEN click_medium
            WHEN is_internal THEN ''
            WHEN coalesce(tag_medium, '') <> '' THEN tag_medium
            WHEN is_untagged AND from_source <> '' THEN 'referral'
            ELSE ''
        END AS from_medium,
        lower(coalesce(campaign, '')) AS from_campaign
    FROM clicked
), placed AS (
    SELECT
        sourced.*,
        from_source <> '' OR from_medium <> '' AS has_source,
        regexp_full_match(from_medium, {paid}) AS is_paid,
        is_untagged AND from_medium = 'referral' AS is_referred,
        NOT is_ad_click AND (is_return OR (resumes_visit IS TRUE AND is_plain_link)) AS resumes,
        split_part(regexp_replace(from_source, '^(l|lm|m)\.', ''), '.', 1) AS site_name,
        coalesce(listed.kind, {kind_by_pattern}, '') AS kind_of_site
    FROM sourced LEFT JOIN listed ON listed.host = from_source
), sorted AS (
    SELECT
        *,
        CASE
            WHEN is_ad_click THEN click_platform
            WHEN channel IS NOT NULL OR from_medium NOT IN ('', 'referral', 'organic')
                THEN coalesce(tag_platform, CASE WHEN is_paid THEN nullif(tag_source, '') END)
        END AS platform,
        kind_of_site = 'shopping' OR regexp_matches(from_campaign, '(^|[^a-df-z])shop|shopping') AS is_shopping,
        kind_of_site = 'search' AS is_search,
        kind_of_site = 'social' AS is_social,
        kind_of_site = 'video' AS is_video
    FROM placed
), grouped AS (
    SELECT *, coalesce(channel, CASE
        WHEN NOT has_source THEN 'Direct'
        WHEN contains(from_campaign, 'cross-network') THEN 'Cross-network'
        WHEN is_paid AND is_shopping THEN 'Paid Shopping'
        WHEN is_paid AND is_search THEN 'Paid Search'
        WHEN is_paid AND is_social THEN 'Paid Social'
        WHEN is_paid AND is_video THEN 'Paid Video'
        WHEN regexp_full_match(from_medium, {display}) THEN 'Display'
        WHEN is_paid THEN 'Paid Other'
        WHEN from_medium = 'ai-assistant' OR (kind_of_site = 'assistant' AND from_medium IN ('', 'referral', 'organic'))
            THEN 'AI Assistant'
        WHEN is_shopping THEN 'Organic Shopping'
        WHEN is_social OR regexp_full_match(from_medium, 'sm|social([- ](network|media))?')
            THEN 'Organic Social'
        WHEN is_video OR contains(from_medium, 'video') THEN 'Organic Video'
        WHEN is_search OR from_medium = 'organic' THEN 'Organic Search'
        WHEN from_medium IN ('referral', 'app', 'link') THEN 'Referral'
        WHEN regexp_full_match(from_source, 'e[-_ ]?mail') OR regexp_full_match(from_medium, 'e[-_ ]?mail')
            THEN 'Email'
        WHEN from_medium = 'affiliate' THEN 'Affiliates'
        WHEN from_medium = 'audio' THEN 'Audio'
        WHEN 'sms' IN (from_source, from_medium) THEN 'SMS'
        WHEN from_source = 'firebase' OR regexp_matches(from_medium, 'push$|mobile|notification')
            THEN 'Mobile Push Notifications'
        ELSE 'Unassigned'
    END) AS default_channel
    FROM sorted
)
SELECT {kept}, has_source, platform, {name} AS name FROM grouped
