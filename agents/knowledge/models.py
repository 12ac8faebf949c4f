from django.db import models

from tenants.accounts.scoped import Document, SharedModel


class Standing(models.TextChoices):
    """The status of a document's version on a given day."""

    ACTIVE = "active"
    UPCOMING = "upcoming"
    EXPIRED = "expired"
    REPLACED = "replaced"
    WITHDRAWN = "withdrawn"


class KnowledgeDocument(SharedModel, Document):
    """One version of a manual or a policy. Its words never change, so a quote stays checkable."""

    title = models.CharField(max_length=100)
    version = models.PositiveIntegerField()
    valid_from = models.DateField("first day", null=True)
    valid_until = models.DateField("last day", null=True)
    withdrawn_at = models.DateTimeField(null=True)
    file_name = models.CharField(max_length=255)
    sha256 = models.CharField(max_length=64)
    pages_without_text = models.JSONField(default=list)
    is_public = models.BooleanField("public", default=False)  # It may be quoted to shoppers.

    class Meta:
        verbose_name = "document"

    def __str__(self) -> str:
        return f"{self.title}, version {self.version}"


class DocumentFile(SharedModel):
    """The original upload. It has its own table, so that listing documents never reads it."""

    document = models.OneToOneField(KnowledgeDocument, models.CASCADE, related_name="file")
    content = models.BinaryField()


class DocumentPassage(SharedModel):
    document = models.ForeignKey(KnowledgeDocument, models.CASCADE, related_name="passages")
    heading = models.TextField()
    text = models.TextField()
    vector = models.BinaryField(null=True)
    vector_model = models.CharField(max_length=100, default="")

    @property
    def in_context(self) -> str:
        """Returns the text to index.

        “Within 30 days” means little without its title and heading.
        """
        return f"{self.document.title}. {self.heading}. {self.text}"
