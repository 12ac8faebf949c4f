import io

from django.http import FileResponse

from agents.knowledge.models import KnowledgeDocument


def file_download(document: KnowledgeDocument) -> FileResponse:
    """Sends the file as a binary attachment, so that no browser runs what was uploaded."""
    return FileResponse(
        io.BytesIO(document.file.content),
        as_attachment=True,
        filename=document.file_name,
        content_type="application/octet-stream",
    )
