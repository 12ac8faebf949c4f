from pathlib import PurePath

from django import forms

from agents.knowledge.models import KnowledgeDocument
from agents.knowledge.reading import MAX_FILE_BYTES, SUFFIXES
from agents.knowledge.search import MAX_QUERY_CHARACTERS
from agents.knowledge.services import add_document
from tenants.accounts.actors import Actor
from tenants.accounts.models import Store
from tenants.web.forms import DayField, StoreField, encoding_field

WHAT_PUBLIC_MEANS = "The support desk may send any of its passages to anyone who writes to you."


class DocumentForm(forms.Form):
    """The admin and the API both read an upload with this."""

    file = forms.FileField(
        allow_empty_file=True,
        widget=forms.FileInput(attrs={"accept": ",".join(SUFFIXES)}),
        help_text=f"Markdown, plain text or PDF, up to {MAX_FILE_BYTES // 2**20} MiB.",
    )
    title = forms.CharField(
        max_length=100,
        required=False,
        help_text="The file's name, if left blank. A title that is in use gets a new version.",
    )
    store = StoreField(required=False, empty_label="Every store")
    valid_from = DayField(label="First day", required=False, help_text="Optional.")
    valid_until = DayField(label="Last day", required=False, help_text="Optional.")
    is_public = forms.BooleanField(label="Public", required=False, help_text=WHAT_PUBLIC_MEANS)
    encoding = encoding_field()

    def add(self, actor: Actor, store: Store | None) -> KnowledgeDocument:
        given = self.cleaned_data
        file = given["file"]
        return add_document(
            actor=actor,
            title=given["title"] or PurePath(file.name).stem[:100],
            file_name=file.name,
            content=file.read(MAX_FILE_BYTES + 1),
            encoding=given["encoding"],
            store=store,
            valid_from=given["valid_from"],
            valid_until=given["valid_until"],
            is_public=given["is_public"],
        )


class SearchForm(forms.Form):
    query = forms.CharField(label="Question", max_length=MAX_QUERY_CHARACTERS)
    store = StoreField(required=False, empty_label="Any store")
    on = DayField(label="As of", required=False, help_text="Today, if left blank.")
