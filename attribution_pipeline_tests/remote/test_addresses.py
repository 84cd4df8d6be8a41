import pytest

from attribution_pipeline.core.addresses import Address


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://me:sesame@host:5432/shop", "postgresql://me:***@host:5432/shop"),
        ("postgresql://me:se@sa/m?e#@host/shop", "postgresql://me:***@host/shop"),
        ("postgresql://me:123/sesame@host/shop", "postgresql://me:***@host/shop"),
        ("mysql://me@corp:sesame@host/shop", "mysql://me@corp:***@host/shop"),
        (
            "postgresql://host:5432/shop?user=me@corp&password=sesame",
            "postgresql://host:5432/shop?user=me@corp&password=***",
        ),
        ("https://host/a.csv?X-Amz-Signature=sesame&v=1", "https://host/a.csv?X-Amz-Signature=***&v=1"),
        ("host=db password='se same' dbname=shop", "host=db password=*** dbname=shop"),
        ("me:sesame@host/shop", "me:***@host/shop"),
        ("s3://bucket/day=1/me@2x.csv", "s3://bucket/day=1/me@2x.csv"),
    ],
)
def test_an_address_shows_no_password(url, shown):
    address = Address.of(url)
    assert (str(address), address.hide_in(f"Bad: {address.url}."), repr(address)) == (
        shown,
        f"Bad: {shown}.",
        "Address()",
    )
