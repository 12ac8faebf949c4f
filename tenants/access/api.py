"""Members and keys. Like their pages, these routes are for an owner of every store."""

from functools import cached_property
from typing import Annotated, Any

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from tenants.access import invitations, services
from tenants.access.models import ApiKey, Grant, Member
from tenants.accounts.actors import Role
from tenants.accounts.models import Store
from tenants.accounts.queries import current_tenant, store_by_code
from tenants.audit.services import audited
from tenants.base.schemas import Moment, Name, Sentence, StrictSchema
from tenants.web.api import RecordSerializer, TenantApi

_ALL_STORES = "Store codes. Null means every store, later ones too."
_SHOWN_ONCE = {"Cache-Control": "no-store"}

# An empty list is refused, so that a filter which matched no store cannot grant them all.
StoreCodes = Annotated[list[Name], Field(min_length=1, max_length=1000)]


class NewGrant(StrictSchema):
    role: Role
    stores: StoreCodes | None = Field(None, description=_ALL_STORES)

    def grant(self) -> dict[str, Any]:
        return {"role": self.role, "stores": _stores(self.stores)}


class NewMember(NewGrant):
    email: Sentence


class MemberChange(StrictSchema):
    """A field that is left out keeps its value."""

    role: Role | None = None
    stores: StoreCodes | None = Field(None, description=_ALL_STORES)


class NewKey(NewGrant):
    name: Name
    expires_at: Moment | None = Field(
        None, description="Left out, it lasts as long as the key that makes it."
    )


class GrantSerializer(RecordSerializer):
    email = serializers.CharField(source="user.email")
    stores = serializers.SerializerMethodField(help_text=_ALL_STORES)

    def get_stores(self, grant: Grant) -> list[str] | None:
        if grant.store_ids is None:
            return None
        return [code for pk, code in self._codes if pk in grant.store_ids]

    @cached_property
    def _codes(self) -> list[tuple[int, str]]:
        return list(Store.objects.values_list("pk", "code"))


class MemberSerializer(GrantSerializer):
    can_sign_in = serializers.BooleanField(source="user.can_sign_in")
    has_second_factor = serializers.BooleanField(source="user.has_second_factor")

    class Meta:
        model = Member
        fields = ("id", "email", "role", "stores", "can_sign_in", "has_second_factor", "created_at")


class InvitedMemberSerializer(MemberSerializer):
    mailed = serializers.SerializerMethodField()
    password_link = serializers.SerializerMethodField()

    class Meta:
        model = Member
        fields = (*MemberSerializer.Meta.fields, "mailed", "password_link")

    def get_mailed(self, member: Member) -> bool:
        return bool(self.context["invitation"].mailed)

    def get_password_link(self, member: Member) -> str | None:
        """To pass on, for a new login that could not be mailed. It cannot be read again."""
        return self.context["invitation"].link


class ApiKeySerializer(GrantSerializer):
    status = serializers.ChoiceField(("active", "expired", "revoked"))

    class Meta:
        model = ApiKey
        fields = (
            *("id", "name", "prefix", "email", "role", "stores", "status"),
            *("created_at", "expires_at", "revoked_at"),
        )


class ApiKeyWithSecretSerializer(ApiKeySerializer):
    key = serializers.SerializerMethodField()

    class Meta:
        model = ApiKey
        fields = (*ApiKeySerializer.Meta.fields, "key")

    def get_key(self, key: ApiKey) -> str:
        """The secret. It is not stored, and cannot be read again."""
        return str(self.context["secret"])


class _GrantApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.actor.require(Role.OWNER)


class MemberApi(_GrantApi):
    """The people who can sign in to this tenant, and what each may do."""

    queryset = Member.objects.select_related("user")
    serializer_class = MemberSerializer

    @extend_schema(request=NewMember, responses={201: InvitedMemberSerializer})
    def create(self, request: Request) -> Response:
        """Adds a member and invites them. A key that expires cannot do this."""
        new = self.body(NewMember)
        sent = invitations.invite_member(
            actor=self.actor, email=new.email, origin=self._origin(), **new.grant()
        )
        return _invited(sent, 201)

    @extend_schema(request=MemberChange)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Revokes those of their keys that could do more than they now may."""
        change = self.body(MemberChange)
        # It is read under the lock, so that what is kept cannot undo a change made meanwhile.
        with audited():
            member = self.get_object()
            stores = list(Store.objects.filter(pk__in=member.store_ids or ()))
            member, _ = services.grant_access(
                actor=self.actor,
                email=member.user.email,
                role=change.role or Role(member.role),
                stores=_stores(change.stores) if "stores" in change.model_fields_set else stores,
            )
        return self.respond(member)

    def destroy(self, request: Request, pk: str) -> Response:
        """Signs them out, and revokes their keys."""
        services.remove_member(actor=self.actor, member=self.get_object())
        return Response(status=204)

    @extend_schema(request=None, responses=InvitedMemberSerializer)
    @action(detail=True, methods=["post"])
    def invite(self, request: Request, pk: str) -> Response:
        """Invites them again. A key that expires cannot do this."""
        member = self.get_object()
        self.body(StrictSchema)
        sent = invitations.invite_again(actor=self.actor, member=member, origin=self._origin())
        return _invited(sent, 200)

    def _origin(self) -> str:
        return self.request.build_absolute_uri("/").rstrip("/")


class KeyApi(_GrantApi):
    """API keys. Each acts for a member, with a role and stores of its own."""

    queryset = ApiKey.objects.select_related("user")
    serializer_class = ApiKeySerializer

    @extend_schema(request=NewKey, responses={201: ApiKeyWithSecretSerializer})
    def create(self, request: Request) -> Response:
        """Makes a key for the same member as the one that asks. It cannot outlast that one."""
        new, zone = self.body(NewKey), current_tenant().zone
        ends = new.expires_at
        key, secret = services.create_key(
            actor=self.actor,
            email=request.user.get_username(),
            name=new.name,
            expires_at=ends and ends.replace(tzinfo=ends.tzinfo or zone),
            **new.grant(),
        )
        data = ApiKeyWithSecretSerializer(key, context={"secret": secret}).data
        return Response(data, 201, headers=_SHOWN_ONCE)

    def destroy(self, request: Request, pk: str) -> Response:
        """Revokes the key. It stays in the list."""
        services.revoke_key(actor=self.actor, key=self.get_object())
        return Response(status=204)


def _stores(codes: list[str] | None) -> list[Store]:
    return [store_by_code(code) for code in dict.fromkeys(codes or ())]


def _invited(sent: invitations.Invitation, status: int) -> Response:
    data = InvitedMemberSerializer(sent.member, context={"invitation": sent}).data
    return Response(data, status, headers=_SHOWN_ONCE)
