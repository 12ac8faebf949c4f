"""The entry point behind both `manage.py` and the `counterfoil` command."""

import json
import os
import sys
from typing import NoReturn

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import Error

from tenants.base.disk import DiskFull, refusing_full_disk
from tenants.base.refusals import Refusal
from tenants.database.outages import DatabaseUnavailable, outage_behind


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
    try:
        with refusing_full_disk():
            execute_from_command_line(sys.argv)
    except DiskFull as refusal:
        _refuse(refusal)
    except ImproperlyConfigured as error:
        _refuse(Refusal("invalid_setting", str(error)))
    except Error as error:
        # Django's own commands, such as migrate, do not handle an outage themselves.
        if cause := outage_behind(error):
            _refuse(DatabaseUnavailable(cause))
        raise


def _refuse(refusal: Refusal) -> NoReturn:
    if "--json" not in sys.argv:
        sys.exit(str(refusal))
    sys.stdout.write(json.dumps({"code": refusal.code, "detail": refusal.detail}) + "\n")
    sys.exit(1)
