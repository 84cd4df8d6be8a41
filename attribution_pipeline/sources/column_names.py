"""The usual names of columns.

Each role has ranks of patterns, best first. A pattern is matched against the whole name, reduced to
its letters and digits. A lower rank counts only where no column has a higher one.
"""

import re
import unicodedata
from functools import lru_cache

_ID = "(id|key|number|no|uuid|hash)"
_WHEN = "(timestamp|datetime|time|ts|at)(utc|local|ms|micros)?"
_ORDER = "(conversion|conv|order|purchase|transaction|sale)"
_EMAIL = (
    "(customer|user|hashed|contact|billing|buyer|receipt|person|(context)?traits)?email(address|hash|work)?"
)
_TOUCH = "(event|touch|touchpoint|interaction|session|visit|hit|click|activity)"

ROLES: dict[str, tuple[str, ...]] = {
    "user_id": (
        f"(user|customer|cust|person){_ID}|uid",
        f"(contact|member|lead|prospect|subscriber|shopper|buyer|kunden){_ID}|id(user|customer|cliente)|distinctid",
        "user|customer|accountid|username|kunde|cliente|usuario",
        _EMAIL,
    ),
    "email": (_EMAIL,),
    "device_id": (
        f"(userpseudo|device|cookie|anonymous|anon|client|gaclient|fullvisitor|visitor){_ID}|cookie|domainuserid",
        "visitor|browserid|cid|mcvisid|ecid|experiencecloudid|idvisitor",
    ),
    "timestamp": (
        f"timestamp(utc|ms|micros)?|(event|touch|touchpoint|interaction){_WHEN}|timestamptouchpoint|occurredat",
        f"{_TOUCH}(start(ed)?)?{_WHEN}|start(ed)?{_WHEN}|(session|visit)start|datetime(utc)?",
        "derivedtstamp|firstactiontimestamp|visitfirstactiontime",
        "time|ts|zeitstempel|zeitpunkt|date(and)?hour(minute)?|fechahora",
        f"{_TOUCH}?(date|day|dt)|datum|fecha|tag|jour|dia|dateday|segmentsdate|byday|timeperiod",
        "(dimensions)?stattime(day|hour)|gregoriandate",
        "reportingstarts|datestart|startdate(inutc)?|period(start)?",
        f"created{_WHEN}|created(on|date)?(utc)?|createdate|datecreated(gmt)?|collectortstamp",
        f"{_ORDER}(ed|d)?({_WHEN}|date|dt)|convertedat|orderpurchasetimestamp|invoicedate",
        "(processed|paid|received|refunded)at|(date)?week(start(ing)?|of)?|(date|year)?month",
        ".*timestamp.*|.+date(time)?",
    ),
    "channel": (
        "(marketing|media|traffic|touch|touchpoint)?channel(name)?|kanal|canal",
        "(session|ga|mcf)?(default|primary|custom)?channelgroup(ing)?(defaultchannelgroup)?",
        "touchpoint(name)?|touch|channelid|(session|utm|acquisition|ad|event|interaction)channel",
        "lasttouch(marketing)?channel|marketingtouchpoint|channeltype|referrertypename",
    ),
    "source_medium": ("(session|utm|ga)?(source(and)?medium|origemmidia)",),
    "source": (
        "utmsource|contextcampaignsource|mktsource|collectedtrafficsourcemanualsource",
        "(session|traffic|manual|campaign|ga|trafficsource)?source|sessionmanualsource|quelle",
        "(ad)?(platform|network)|publisher|mediasource|leadsource",
    ),
    "medium": (
        "utmmedium|contextcampaignmedium|mktmedium|collectedtrafficsourcemanualmedium",
        "(session|traffic|manual|campaign|ga|trafficsource)?medium|sessionmanualmedium",
    ),
    "campaign": (
        "utmcampaign|contextcampaignname|mktcampaign|collectedtrafficsourcemanualcampaignname",
        "(session|manual|ga|trafficsource)?campaign(name)?|kampagne|campagne|campana|campanha",
        "(dimensions|metrics)?campaign(id|name)",
    ),
    "campaign_id": ("(dimensions)?campaignid",),
    "campaign_type": ("campaigntype|(campaign)?advertisingchanneltype",),
    "ignore_referrer": ("ignorereferr?er",),
    "url": (
        "landing(page)?(url|site)?|landingpagequerystring|entry(url|page)",
        "(context)?page(url|location)",
        "(current|full)?url",
        "page(path)?",
    ),
    "referrer": (
        "(context)?(page|http|document)referr?er(url)?",
        "referr?er(url)?|referring(site|url)",
        "(referr?er|referring)(domain|host)",
    ),
    "session_id": (f"(ga|domain)?session{_ID}|visitid|idvisit", "session"),
    "event": (
        "event(name|type)",
        "event",
        "action(type)?|activity(type)?|eventaction",
        "interaction(type)?|type",
        "(touch|touchpoint|engagement)type",
        "outcome",
        "name",
    ),
    "event_id": ("(message|insert|event)(id|uuid)",),
    "touch_type": ("(touch|touchpoint|interaction|engagement)type|interaction",),
    "clicked": ("(is|has|was)?click(ed)?",),
    "conversion": (
        "(is|has|did)?(conversion|converted|convert)(flag|yn)?|conv|konversion",
        "(is|has|made)?(purchased?|ordered|transaction)(flag)?|(total)?conversions|(totals)?transactions",
        "(is|has|did)conver(t|sion).*|conver(sion|ted)(status|indicator|label)|(session|visit)converted",
    ),
    "revenue": (
        f"(total|purchase|transaction|order|conversion)?revenue|(total)?{_ORDER}s?value|umsatz",
        f"{_ORDER}(total|amount)|total(price|amount|value|sales)|grandtotal",
        f"{_ORDER}?(revenue|value|total|amount)(in)?(cents|micros)|trtotal|deal(value|amount)",
        "totalecommercerevenue|totalstransactionrevenue",
        "(event)?value|amount|sales|total|wert|betrag|valor|ingresos|netsales|(net|gross)revenue|gmv",
        "(line|item|lineitem|row)(total|amount|subtotal|value)|net(total|amount)",
        "(unit|item|lineitem)?price|.*revenue.*",
    ),
    "quantity": ("(item|lineitem)?(quantity|qty)",),
    "refunded": (
        "(order|total)?(refund(ed|s)?|return(ed|s))(amount|value|total)(in)?(cents)?|(amount|total)refund(ed|s)",
        "refund(ed|s)?|returns",
    ),
    "kept": ("currenttotal(price)?",),
    "item": (
        "(order)?line(item)?(id|no|number)|orderitemid",
        "(item|product|lineitem|variant)?sku|(item|product|variant)(id|code)|stockcode",
        "(item|product|lineitem)(name|title)?",
    ),
    "status": (
        "(order|payment|(display)?financial|post|transaction|purchase|refund|deal|opportunity)?"
        "(status|state)(name|label)?",
        "(deal)?outcome",
        "(deal|opportunity|pipeline|sales)?stage(name)?",
    ),
    "won": ("(hs)?(is)?(deal)?(closed)?won",),
    "cancelled": (
        "(is|was)?(cancell?ed|void(ed)?|(fivetran)?deleted|failed|test)(order|flag)?",
        f"(cancell?(ed|ation)|voided)({_WHEN}|date|on)|datecancell?ed",
    ),
    "is_refunded": ("(is|was|fully)?(refunded|returned)|refund",),
    "row_type": ("(transaction|order|record|row)?(type|kind)|event(name|type)?",),
    "parent_id": ("(parent|original)(order)?id",),
    "closed": (
        "(deal)?won(time|date|at|on)|datewon",
        f"(deal|actual)?clos(e|ed|ing)({_WHEN}|date|on)|dateclosed",
    ),
    "currency": ("(order|account|transaction|site|tr)?currency(code)?|wahrung",),
    "conversion_id": (
        f"(ecommerce|tr|post)?{_ORDER}id",
        f"{_ORDER}(number|no|name|ref)|invoice(id|no|number)|(deal|opportunity)id",
        "name",
    ),
    "conversion_time": (
        f"(conversion|conv|converted)({_WHEN}|date)",
        f"(order|purchase|transaction)({_WHEN}|date)",
    ),
    "journey_id": (f"(journey|path){_ID}|jid",),
    "path": (
        "(channel|conversion|journey|touchpoint|marketing)?paths?(string|str)?",
        ".*(grouping|group|source|medium|campaign|channel)path.*",
        "(customer|user)?journeys?|(channel)?sequence|channels|touchpoints|channellist|channelsagg",
        "pathways?|(str|transformed|user|customer|touch)path",
    ),
    "conversions": (
        "(total|num|n)?(conversions?|convs?)(count)?|keyevents|converters",
        "(is|has)?(converted|conversion)|(total)?(transactions?|purchases|orders)",
        "count|frequency|occurrences",
    ),
    "non_conversions": (
        "(total|num|n)?(non|no|null|not)(conversions?|convs?|con|converted|converters)(count)?",
        "(total|num|n)?nulls?(count)?|conversionnull|dropoffs?",
    ),
    "spend": (
        "(ads?|advertiser|media|total|marketing|daily)?(spend|spent|costs?)|amountspent|kosten|ausgaben",
        "(metrics)?(cost|spend)((in)?(micros?|cents))?|montantdepense",
        "(channel|campaign)(spend|cost)|(spend|cost)amount|investment|costo|coste|gasto|cout",
        "amount|budget|value",
    ),
    "period_end": ("reportingends|date(stop|end)|end(date|time)|periodend",),
    "rate": ("(exchange|fx|conversion)?rate(to[a-z]{3})?|fx|kurs", "value|close|factor"),
    "previous_id": ("(previous|old|alias|merged)(user)?id|(new|canonical)(user)?id",),
}
CURRENCIES = (
    "USD EUR GBP JPY CNY INR AUD CAD CHF SEK NOK DKK PLN CZK HUF BRL MXN NZD SGD HKD KRW ZAR TRY AED ILS"
)
STEP = re.compile(r"(click|touch|touchpoint|tp|step|channel|interaction|position)(\d+)")
_RANKS = {role: [re.compile(pattern) for pattern in ranks] for role, ranks in ROLES.items()}
_CONTAINER = re.compile(r"((event|user)[_ ]?)?(propert(ies|y)|data|payload|attributes)[._]", re.IGNORECASE)
_CURRENCY = re.compile(rf"(?<![a-z])(in.)?({CURRENCIES.replace(' ', '|')})(?![a-z])", re.IGNORECASE)


def plain(name: str) -> str:
    """The name's letters and digits, in lower case and without accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def holds_properties(name: str) -> bool:
    """Whether a column of this name holds an event's or a user's own fields."""
    return bool(_CONTAINER.fullmatch(f"{name}."))


def currency_in(name: str) -> str | None:
    """The currency in a name such as `Amount spent (USD)`."""
    match = _CURRENCY.search(name)
    return match[2].upper() if match else None


def parts_per_unit(name: str) -> int:
    """How many of a column's amounts make one unit of currency, where its name says so."""
    key = plain(name)
    return 1_000_000 if key.endswith(("micros", "micro")) else 100 if key.endswith("cents") else 1


@lru_cache(maxsize=4096)
def ranks_of(name: str) -> dict[str, float]:
    """The roles that a column of this name can have, and its rank in each."""
    # A remark in brackets is no part of the name, unless it numbers one of several such columns.
    key = plain(_CURRENCY.sub("", re.sub(r"(?<=.)[(\[](?![^)\]]* \d+[)\]]).*[)\]]", "", name[:100])))
    fits = [
        (role, rank) for role, ranks in _RANKS.items() for rank, it in enumerate(ranks) if it.fullmatch(key)
    ]
    found: list[tuple[str, float]] = [*fits, *[("step", 0)] * bool(STEP.fullmatch(key))]
    if container := _CONTAINER.match(name):
        # A user's fields stay the same from event to event, so the event's own go first.
        behind = 0.75 if container[0].lower().startswith("user") else 0.5
        found += [(role, rank + behind) for role, rank in ranks_of(name[container.end() : 100]).items()]
    return dict(sorted(found, reverse=True))
