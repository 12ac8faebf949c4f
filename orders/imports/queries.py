from django.db.models import Q

from orders.files.cells import squash
from orders.files.table import open_table
from orders.imports.models import UNDER_WAY, Import, SavedMapping
from orders.imports.reading.conventions import Options
from orders.imports.reading.mapping import header_score
from tenants.accounts.models import Store
from tenants.base.digests import digest_of
from tenants.base.refusals import Refusal
from tenants.base.scope import tenant_scope


def import_is_running(store: Store) -> bool:
    """Whether the store's figures may be about to change, even by an import that spans stores."""
    with tenant_scope(store.tenant_id):
        return Import.objects.filter(Q(store=store) | Q(store=None), status__in=UNDER_WAY).exists()


def header_digest(source: Import) -> str:
    table = open_table(source.path, header_score(source.kind, {}))
    return digest_of([squash(name) for name in table.header])


def saved_options(source: Import) -> Options | None:
    mappings = SavedMapping.objects.filter(kind=source.kind)
    try:
        saved = mappings.exists() and mappings.filter(header_digest=header_digest(source)).first()
    except Refusal:
        return None  # The preview will say what is wrong with the file.
    return Options(**saved.options) if saved else None
