"""The unsubscribe link of a mail.

Its token names the mail, and is signed with the store's own seed. Nothing else has to be stored
for it, so it outlives a change of the installation's keys and a restore that forgets the mail.
"""

import base64
import hmac
import struct
from typing import NamedTuple

from django.conf import settings

from tenants.accounts.models import Store
from tenants.base.scope import all_tenants

# A preview and a test mail have this token, whose page says that nobody is unsubscribed.
SAMPLE_TOKEN = "sample"  # noqa: S105

_LAYOUT = struct.Struct("!IQQ6s")
_SIGNATURE_BYTES = 16
# RFC 2606 reserves these, so mail to them reaches nobody.
_RESERVED_ENDINGS = (
    *(".test", ".example", ".invalid", ".localhost"),
    *(".example.com", ".example.net", ".example.org"),
)


class Link(NamedTuple):
    store: Store
    customer_id: int
    mail_id: int
    # This recognises the address, and does not reveal it. A restore can give an id to someone else.
    address_tag: bytes

    def was_sent_to(self, address: str) -> bool:
        return bool(address) and self.address_tag == _address_tag(self.store, address)


def token_for(store: Store, customer_id: int, mail_id: int, address: str) -> str:
    content = _LAYOUT.pack(store.pk, customer_id, mail_id, _address_tag(store, address))
    return base64.urlsafe_b64encode(content + _signature(store, content)).decode()


def read_token(token: str) -> Link | None:
    try:
        signed = base64.urlsafe_b64decode(token)
        content, signature = signed[:-_SIGNATURE_BYTES], signed[-_SIGNATURE_BYTES:]
        store_id, *named = _LAYOUT.unpack(content)
    except (ValueError, struct.error):
        return None
    with all_tenants():
        store = Store.objects.filter(pk=store_id).first()
    if store and hmac.compare_digest(signature, _signature(store, content)):
        return Link(store, *named)
    return None


def unsubscribe_url(token: str) -> str:
    return f"{settings.COUNTERFOIL_URL}/unsubscribe/{token}"


def reaches_nobody(address: str) -> bool:
    return f".{address.rpartition('@')[2].lower()}".endswith(_RESERVED_ENDINGS)


def _address_tag(store: Store, address: str) -> bytes:
    return hmac.digest(store.mail_seed.bytes, f"address {address}".encode(), "sha256")[:6]


def _signature(store: Store, content: bytes) -> bytes:
    return hmac.digest(store.mail_seed.bytes, b"link " + content, "sha256")[:_SIGNATURE_BYTES]
