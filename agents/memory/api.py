from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from agents.memory.models import Note
from agents.memory.queries import notes_with_status
from agents.memory.services import add_note, delete_note
from tenants.accounts.actors import Role
from tenants.accounts.queries import store_by_code
from tenants.base.schemas import Day, Name, Sentence, StrictSchema
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi


class NewNote(StrictSchema):
    text: Sentence
    store: Name | None = None
    personal: bool = False
    valid_until: Day | None = None


class NoteSerializer(RecordSerializer):
    scope = serializers.ChoiceField(["tenant", "store", "member"])
    status = serializers.ChoiceField(["active", "expired"])

    class Meta:
        model = Note
        fields = ("id", "text", "scope", "store", "personal", "status", "valid_until", "created_at")


class NoteApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """What people want the agent to bear in mind."""

    queryset = Note.objects.all()
    serializer_class = NoteSerializer
    query_schemas = {"list": StoreFilter}

    def get_queryset(self) -> QuerySet[Note]:
        return notes_with_status(self.actor.user_id).select_related("store")

    @extend_schema(request=NewNote)
    def create(self, request: Request) -> Response:
        self.actor.require(Role.OPERATOR)
        new = self.body(NewNote)
        note = add_note(
            actor=self.actor,
            text=new.text,
            store=store_by_code(new.store) if new.store else None,
            personal=new.personal,
            valid_until=new.valid_until,
        )
        return self.respond(self.get_queryset().get(pk=note.pk), 201)

    def destroy(self, request: Request, pk: str) -> Response:
        delete_note(actor=self.actor, note=self.get_object())
        return Response(status=204)
