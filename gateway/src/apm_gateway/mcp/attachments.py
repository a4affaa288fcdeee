"""Documents as parts of a tool's result, for callers whose disk they can't be saved to."""

from base64 import b64encode
from pathlib import PurePosixPath
from urllib.parse import quote

import mcp_types as types

from apm_gateway.toolkit.project import Attachment

_MEDIA_TYPES = {".md": "text/markdown", ".json": "application/json", ".txt": "text/plain"}
_IMAGES_THAT_MODELS_READ = ("image/png", "image/jpeg", "image/gif", "image/webp")


def content_of(project: str, attachment: Attachment) -> types.ImageContent | types.EmbeddedResource:
    name, content, media_type = attachment
    uri = f"agentpm:///{project}/{quote(name)}"
    if media_type in _IMAGES_THAT_MODELS_READ:
        return types.ImageContent(data=b64encode(content).decode(), mime_type=media_type)
    if media_type:
        blob = types.BlobResourceContents(uri=uri, mime_type=media_type, blob=b64encode(content).decode())
        return types.EmbeddedResource(resource=blob)
    media_type = _MEDIA_TYPES.get(PurePosixPath(name).suffix, "text/plain")
    text = types.TextResourceContents(uri=uri, mime_type=media_type, text=content.decode(errors="replace"))
    return types.EmbeddedResource(resource=text)
