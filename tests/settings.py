"""The product's own settings, in a throwaway home. DATABASE_URL still picks the database."""

import atexit
import gc
import os
import shutil
import tempfile

# With the usual threshold, the collector keeps walking all that the suite has imported.
gc.set_threshold(50_000)
os.environ["COUNTERFOIL_HOME"] = tempfile.mkdtemp(prefix="counterfoil-tests-")
atexit.register(shutil.rmtree, os.environ["COUNTERFOIL_HOME"], ignore_errors=True)

from portal.settings import *  # noqa: E402, F403
from portal.settings import COUNTERFOIL_HOME, DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite"):
    # A file, as in real use, so that threads contend for it.
    DATABASES["default"]["TEST"] = {"NAME": str(COUNTERFOIL_HOME / "test.sqlite3")}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
MODEL_PROVIDER, MODEL_SETTINGS = "", {}
WHITENOISE_AUTOREFRESH = True
API_KEY_RATE = ANONYMOUS_RATE = "100000/second"
RATES_REDIS_URL = ""  # Or one run of the suite would be counted against the next.
SENDS_MAIL, OIDC_ISSUER = False, ""
SEMANTIC_SEARCH = False
# In-process tests run jobs with `work()`. Those with real workers use `Installation`.
CELERY_BROKER_URL = "memory://"
CELERY_BROKER_TRANSPORT = "memory"
