"""Prints an installation's candidates, as the shop's ids and whether each is a household."""

import json
import os

import django

from benchmarks.installation import TENANT

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
    django.setup()
    from orders.models import Candidate
    from portal.management.base import tenant_by_slug
    from tenants.base.scope import tenant_scope

    with tenant_scope(tenant_by_slug(TENANT).pk):
        rows = Candidate.objects.values_list("left__external_id", "right__external_id", "household")
        print(json.dumps({"pairs": list(rows)}))
