"""Django and Celery settings. docs/configuration.md describes the variables."""

import re
from datetime import date
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
from django.core.exceptions import ImproperlyConfigured

from portal.environment import FIXTURES_FOLDER, prepare_home, read_environment, stored_secret_key
from portal.mail_settings import mail_settings
from portal.operations.logs import logging_settings

django_stubs_ext.monkeypatch()

env = read_environment()
COUNTERFOIL_HOME = prepare_home(env)
FIXTURES = FIXTURES_FOLDER
COUNTERFOIL_URL = env.str("COUNTERFOIL_URL", default="http://127.0.0.1:8000").rstrip("/")

SECRET_KEY = env.str("SECRET_KEY", default="") or stored_secret_key(COUNTERFOIL_HOME)
ENCRYPTION_KEYS = env.list("ENCRYPTION_KEYS", default=[])
OUTBOUND_ALLOWED_HOSTS = env.list("OUTBOUND_ALLOWED_HOSTS", default=[])
DEBUG = env.bool("DEBUG", default=False)
ALLOWED_HOSTS = env.list(
    "ALLOWED_HOSTS", default=["127.0.0.1", "localhost", "[::1]", urlsplit(COUNTERFOIL_URL).hostname]
)
CSRF_TRUSTED_ORIGINS = [COUNTERFOIL_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = COUNTERFOIL_URL.startswith("https://")
if SESSION_COOKIE_SECURE:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    # Probes come straight to the process, not through the proxy.
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$"]
    SECURE_HSTS_SECONDS = env.int("HSTS_SECONDS", default=365 * 24 * 3600)
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

DATA_UPLOAD_MAX_MEMORY_SIZE = 2_621_440
# This allows for the largest file that an import takes, plus the form's other fields.
MAX_UPLOAD_REQUEST_BYTES = 2**31 + DATA_UPLOAD_MAX_MEMORY_SIZE

RATES_FOLDER = COUNTERFOIL_HOME / "limits"
RATES_REDIS_URL = env.str("REDIS_URL", default="")
if not RATES_REDIS_URL.startswith(("redis://", "rediss://")):
    RATES_REDIS_URL = ""

_mail = mail_settings(env)
SENDS_MAIL: bool = _mail.pop("SENDS_MAIL")
vars().update(_mail)
DEFAULT_FROM_EMAIL = env.str(
    "EMAIL_FROM", default=f"Counterfoil <counterfoil@{urlsplit(COUNTERFOIL_URL).hostname}>"
)

OIDC_ISSUER = env.str("OIDC_ISSUER", default="")
OIDC_CLIENT_ID = env.str("OIDC_CLIENT_ID", default="")
OIDC_CLIENT_SECRET = env.str("OIDC_CLIENT_SECRET", default="")
OIDC_NAME = env.str("OIDC_NAME", default="single sign-on")
OIDC_TRUST_EMAIL = env.bool("OIDC_TRUST_EMAIL", default=False)
if OIDC_ISSUER and not (OIDC_CLIENT_ID and OIDC_CLIENT_SECRET):
    raise ImproperlyConfigured("OIDC_ISSUER needs OIDC_CLIENT_ID and OIDC_CLIENT_SECRET.")

# These are for drills: order look-ups that fail, and a fixed date for the returns policy.
SUPPORT_LOOKUP_FAIL = env.bool("SUPPORT_LOOKUP_FAIL", default=False)
try:
    SUPPORT_TODAY: date | None = env.get_value("SUPPORT_TODAY", date.fromisoformat, default=None)
except ValueError:
    raise ImproperlyConfigured("SUPPORT_TODAY must be a date such as 2026-11-04.") from None

INSTALLED_APPS = [
    # Ours come first, so that their templates and commands take precedence.
    "portal",
    "tenants",
    "orders",
    "agents",
    "unfold.apps.BasicAppConfig",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "whitenoise.runserver_nostatic",
    "django.contrib.staticfiles",
    "django.forms",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "portal.operations.middleware.RequestMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "tenants.web.content_policy.ContentPolicyMiddleware",
    "tenants.web.sizes.BodySizeMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "tenants.web.resubmission.ResubmissionMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "tenants.web.anonymous.AnonymousRateMiddleware",
    "tenants.web.middleware.TenantSiteMiddleware",
    "django.middleware.common.CommonMiddleware",
]

ROOT_URLCONF = "portal.urls"
WSGI_APPLICATION = "portal.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.contrib.humanize.templatetags.humanize", "tenants.web.filters"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"

database: dict[str, Any] = (
    env.db_url("DATABASE_URL")
    if "DATABASE_URL" in env
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": COUNTERFOIL_HOME / "counterfoil.sqlite3"}
)
if database.get("ENGINE") == "django.db.backends.sqlite3":
    database["ENGINE"] = "tenants.database.sqlite"
    database["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 30}
elif database.get("ENGINE") == "django.db.backends.postgresql":
    database["ENGINE"] = "tenants.database.postgresql"
    database["OPTIONS"] = {
        "connect_timeout": 5,
        # A server that vanishes without closing its sockets is noticed within a minute.
        **{"keepalives_idle": 15, "keepalives_interval": 5, "tcp_user_timeout": 60_000},
        **database.get("OPTIONS", {}),
    }
else:
    raise ImproperlyConfigured("DATABASE_URL must start with postgres:// or sqlite://.")
DATABASES = {"default": {"CONN_MAX_AGE": 0, "CONN_HEALTH_CHECKS": True, **database}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "tenants.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "start"

LANGUAGE_CODE = "en-gb"
FORMAT_MODULE_PATH = "portal.formats"
TIME_ZONE = "UTC"
USE_TZ = True

STATIC_URL = "/static/"
# Static files are served from the packages, so there is no collectstatic step.
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = COUNTERFOIL_HOME / "uploads"

LOGGING = logging_settings(env)
METRICS_TOKEN = env.str("METRICS_TOKEN", default="").strip()

if "REDIS_URL" in env:
    CELERY_BROKER_URL = env.str("REDIS_URL")
    CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
        "socket_keepalive": True,
    }
else:
    CELERY_BROKER_URL = "filesystem://localhost//"
    CELERY_BROKER_TRANSPORT = "portal.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": str(COUNTERFOIL_HOME / "broker/queue"),
        "data_folder_out": str(COUNTERFOIL_HOME / "broker/queue"),
        "control_folder": str(COUNTERFOIL_HOME / "broker/control"),
        "polling_interval": 0.05,
    }
# A worker started without -Q takes all of these.
CELERY_TASK_QUEUES = {name: {"routing_key": name} for name in ("executions", "runs", "imports")}
CELERY_TASK_DEFAULT_QUEUE = "executions"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = "REDIS_URL" in env
# No task is acknowledged late, so this cancels none. Unset, it warns at each reconnection.
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BEAT_SCHEDULE_FILENAME = str(COUNTERFOIL_HOME / "broker/schedule")
CELERY_BEAT_SCHEDULE = {
    "playbooks": {
        "task": "agents.start_due_playbooks",
        "schedule": 60.0,
        "options": {"expires": 60, "queue": "runs"},
    },
    "notices": {
        "task": "agents.queue_notices",
        "schedule": 60.0,
        "options": {"expires": 60, "queue": "runs"},
    },
    "outcomes": {
        "task": "agents.tell_outcomes",
        "schedule": 60.0,
        "options": {"expires": 60, "queue": "runs"},
    },
    "results": {
        "task": "agents.queue_ready_results",
        "schedule": 60.0,
        "options": {"expires": 60, "queue": "runs"},
    },
    "sessions": {
        "task": "tenants.drop_old_sessions",
        "schedule": 3600.0,
        "options": {"expires": 3600, "queue": "runs"},
    },
    "codes": {
        "task": "agents.review_codes",
        "schedule": 3600.0,
        "options": {"expires": 3600, "queue": "runs"},
    },
    "deliveries": {
        "task": "agents.prune_deliveries",
        "schedule": 3600.0,
        "options": {"expires": 3600, "queue": "runs"},
    },
    "forms": {
        "task": "tenants.drop_old_submissions",
        "schedule": 3600.0,
        "options": {"expires": 3600, "queue": "runs"},
    },
    "reports": {
        "task": "portal.queue_reports",
        "schedule": 900.0,
        "options": {"expires": 900, "queue": "runs"},
    },
    "forecasts": {
        "task": "orders.queue_outdated_forecasts",
        "schedule": 300.0,
        "options": {"expires": 300, "queue": "runs"},
    },
    "mailboxes": {"task": "agents.queue_polls", "schedule": 30.0, "options": {"expires": 30}},
    "shops": {"task": "orders.queue_due_syncs", "schedule": 15.0, "options": {"expires": 30}},
    "sweep": {"task": "tenants.sweep_jobs", "schedule": 5.0, "options": {"expires": 30}},
}

# agents/providers/config.py validates these when a model is first needed.
MODEL_PROVIDER = env.str("MODEL_PROVIDER", default="")
MODEL_SETTINGS = {
    name: value.strip()
    for name, value in env.ENVIRON.items()
    if name.startswith(("MODEL_", "OPENAI_", "OPENROUTER_", "ANTHROPIC_", "COMPATIBLE_"))
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_SCHEMA_CLASS": "tenants.web.openapi.Schema",
    "EXCEPTION_HANDLER": "tenants.web.problems.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
}
API_KEY_RATE = env.str("API_KEY_RATE", default="100/second")
ANONYMOUS_RATE = env.str("ANONYMOUS_RATE", default="120/minute")
for _name, _rate in (("API_KEY_RATE", API_KEY_RATE), ("ANONYMOUS_RATE", ANONYMOUS_RATE)):
    if not re.fullmatch(r"[1-9][0-9]*/(second|minute|hour)", _rate):
        raise ImproperlyConfigured(f"{_name} must look like 100/second, 600/minute or 9000/hour.")

# Both matter only where the `semantic` extra is installed.
SEMANTIC_SEARCH = env.bool("SEMANTIC_SEARCH", default=True)
SEMANTIC_MODEL_PATH = env.str("SEMANTIC_MODEL_PATH", default="")

SPECTACULAR_SETTINGS = {
    "TITLE": "Counterfoil API",
    "DESCRIPTION": "Import orders, build segments, and propose and approve actions.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    # Enums stay inline: many objects have a `status`, each with its own values.
    "POSTPROCESSING_HOOKS": [],
    "WEBHOOKS": "agents.events.openapi.WEBHOOKS",
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": f"{STATIC_URL}counterfoil/icon.svg",
}

UNFOLD = {
    "SITE_TITLE": "Counterfoil",
    "SITE_HEADER": "Counterfoil",
    "SITE_SYMBOL": "receipt_long",
    "SITE_URL": None,
    "SHOW_HISTORY": False,
    "SITE_FAVICONS": [{"rel": "icon", "href": f"{STATIC_URL}counterfoil/icon.svg"}],
    "STYLES": [f"{STATIC_URL}counterfoil/{name}.css" for name in ("admin", "charts", "phone")],
    "COLORS": {
        "primary": {
            "50": "#f0fdfa",
            "100": "#ccfbf1",
            "200": "#99f6e4",
            "300": "#5eead4",
            "400": "#2dd4bf",
            "500": "#14b8a6",
            "600": "#0f766e",
            "700": "#115e59",
            "800": "#134e4a",
            "900": "#0b3d39",
            "950": "#042f2e",
        }
    },
}
