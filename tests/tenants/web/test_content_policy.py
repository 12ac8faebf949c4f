def test_pages_refusals_and_the_api_have_the_policy(shop):
    browser = shop.browser()
    for response in (browser.get(shop.url), browser.get("/nowhere/"), shop.api().get("stores/")):
        assert set(response["Content-Security-Policy"].split("; ")) == {
            *("default-src 'self'", "img-src 'self' data:", "object-src 'none'", "base-uri 'none'"),
            *("form-action 'self'", "frame-ancestors 'none'"),
            *("script-src 'self' 'unsafe-eval'", "style-src 'self' 'unsafe-inline'"),
        }
