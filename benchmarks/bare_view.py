"""The peer of a status query: a DRF view that makes one query, with no middleware, key or scope.

It has the same server, thread pool and database connection settings as the product.
"""

import django
import environ
from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import path

settings.configure(
    ALLOWED_HOSTS=["127.0.0.1"],
    DATABASES={"default": {"CONN_HEALTH_CHECKS": True, **environ.Env().db_url("DATABASE_URL")}},
    INSTALLED_APPS=["django.contrib.contenttypes"],
    ROOT_URLCONF=__name__,
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": [],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
        "UNAUTHENTICATED_USER": None,
    },
)
django.setup()

from django.contrib.contenttypes.models import ContentType  # noqa: E402
from rest_framework.decorators import api_view  # noqa: E402
from rest_framework.response import Response  # noqa: E402


@api_view()
def one_row(request: object, pk: int) -> Response:
    row = ContentType.objects.get(pk=pk)
    return Response({"id": row.pk, "app": row.app_label, "model": row.model})


urlpatterns = [path("api/v1/rows/<int:pk>/", one_row)]
application = WSGIMiddleware(get_wsgi_application(), workers=16)
