"""The Authorization header. The keys never go in an address, where the shop's logs would keep them.

WooCommerce reads Basic authentication only over HTTPS. Over plain HTTP it wants one-legged
OAuth 1.0a, which sends a signature in place of the secret.
"""

from base64 import b64encode

from django.views.decorators.debug import sensitive_variables


@sensitive_variables()
def authorization(method: str, url: str, key: str, secret: str) -> str:
    if url.startswith("https://"):
        return f"Basic {b64encode(f'{key}:{secret}'.encode()).decode()}"
    return oauth(method, url, key, secret)


@sensitive_variables()
def oauth(method: str, url: str, key: str, secret: str) -> str:
    from authlib.oauth1 import ClientAuth

    _, headers, _ = ClientAuth(key, secret).sign(method, url, {}, b"")
    return str(headers["Authorization"])
