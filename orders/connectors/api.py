from typing import Annotated, Any

from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema
from pydantic import BeforeValidator
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from orders.connectors import services
from orders.connectors.models import Connection, ConnectionRole
from orders.connectors.registry import connector_of
from orders.connectors.schema import NEW_CONNECTIONS, SettingsChange, StoredSettings
from orders.connectors.webhook.models import WebhookDelivery
from orders.connectors.webhook.services import rotate_signing_secret
from tenants.accounts.queries import store_by_code
from tenants.base.schemas import Name, StrictSchema
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi
from tenants.web.typed_json import TypedJson


class ConnectionSettings(StrictSchema):
    """The fields of the connector's form, secrets among them."""

    # The form checks them, so that the API and the pages refuse the same settings.
    settings: Annotated[
        dict[Name, str | bool | int | list[str] | None],
        BeforeValidator(lambda settings: settings, SettingsChange),
    ]


class NewConnection(ConnectionSettings):
    """Without a `role`, the connection takes the usual one of its kind."""

    store: Name
    kind: Name
    role: Name | None = None


class Rotation(StrictSchema):
    keep_old: bool = True


class RemarkSerializer(serializers.Serializer[Any]):
    level = serializers.ChoiceField(("ok", "warning", "error"))
    code = serializers.CharField()
    detail = serializers.CharField()


class ConnectionSerializer(RecordSerializer):
    kind = serializers.ChoiceField(list(NEW_CONNECTIONS))
    role = serializers.ChoiceField(ConnectionRole.values)
    status = serializers.ChoiceField(("connected", "paused", "disconnected"))
    settings = TypedJson(StoredSettings)
    address = serializers.SerializerMethodField()
    remarks = RemarkSerializer(many=True)

    class Meta:
        model = Connection
        fields: tuple[str, ...] = (
            *("id", "store", "kind", "role", "status", "paused", "address", "settings"),
            *("remarks", "checked_at", "created_at", "disconnected_at"),
        )

    def get_address(self, connection: Connection) -> str:
        return connector_of(connection).address


class ConnectionWithSecretsSerializer(ConnectionSerializer):
    """`secrets` holds only those that this request made. They cannot be read again."""

    secrets = serializers.SerializerMethodField()

    class Meta(ConnectionSerializer.Meta):
        fields = (*ConnectionSerializer.Meta.fields, "secrets")

    def get_secrets(self, connection: Connection) -> dict[str, str]:
        return dict(self.context["made"])


class WebhookDeliverySerializer(RecordSerializer):
    class Meta:
        model = WebhookDelivery
        fields = ("id", "webhook_id", "event", "status", "reason", "milliseconds", "created_at")


class ConnectionApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """Each store's links to outside systems, at most one in each role."""

    queryset = Connection.objects.select_related("store")
    serializer_class = ConnectionSerializer
    query_schemas = {"list": StoreFilter}

    @extend_schema(
        request=PolymorphicProxySerializer("NewConnection", NEW_CONNECTIONS, "kind"),
        responses={201: ConnectionWithSecretsSerializer},
    )
    def create(self, request: Request) -> Response:
        body = self.body(NewConnection)
        connection, made = services.connect_store(
            actor=self.actor,
            store=store_by_code(body.store),
            kind=body.kind,
            values=body.settings,
            role=body.role,
        )
        return _with_secrets(connection, made, status=201)

    @extend_schema(request=ConnectionSettings)
    def update(self, request: Request, pk: str) -> Response:
        """Changes the settings that are given, and keeps the others."""
        connection = self.get_object()
        values = self.body(ConnectionSettings).settings
        services.update_connection(actor=self.actor, connection=connection, values=values)
        return self.respond(connection)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def check(self, request: Request, pk: str) -> Response:
        """Tries the connection. A webhook gets a test event. The result is in `remarks`."""
        connection = self.get_object()
        self.body(StrictSchema)
        services.check_connection(actor=self.actor, connection=connection)
        return self.respond(connection)

    @extend_schema(request=Rotation, responses=ConnectionWithSecretsSerializer)
    @action(detail=True, methods=["post"], url_path="rotate-secret")
    def rotate_secret(self, request: Request, pk: str) -> Response:
        """Makes a new signing secret for a webhook. The old one may go on signing for 24 hours."""
        connection = self.get_object()
        secret = rotate_signing_secret(
            actor=self.actor, connection=connection, keep_old=self.body(Rotation).keep_old
        )
        return _with_secrets(connection, {"signing_secret": secret})

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def disconnect(self, request: Request, pk: str) -> Response:
        """Forgets the secrets, and cancels approved work that has not been sent."""
        connection = self.get_object()
        self.body(StrictSchema)
        services.disconnect_store(actor=self.actor, connection=connection)
        return self.respond(connection)

    @extend_schema(responses=WebhookDeliverySerializer(many=True))
    @action(detail=True)
    def deliveries(self, request: Request, pk: str) -> Response:
        rows = WebhookDelivery.objects.filter(connection=self.get_object())
        return self.respond_with_page(rows, WebhookDeliverySerializer)


def _with_secrets(connection: Connection, made: dict[str, str], status: int = 200) -> Response:
    data = ConnectionWithSecretsSerializer(connection, context={"made": made}).data
    return Response(data, status=status, headers={"Cache-Control": "no-store"})
