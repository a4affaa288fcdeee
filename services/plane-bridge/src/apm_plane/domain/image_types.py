"""Telling an image's type from its first bytes, since a name or a header can say anything."""

import re
from typing import NamedTuple

MAX_IMAGE_BYTES = 20 << 20


class ImageType(NamedTuple):
    content_type: str
    extension: str


_SIGNATURES = {
    rb"\x89PNG\r\n\x1a\n": ImageType("image/png", "png"),
    rb"\xff\xd8\xff": ImageType("image/jpeg", "jpg"),
    rb"GIF8[79]a": ImageType("image/gif", "gif"),
    rb"RIFF....WEBP": ImageType("image/webp", "webp"),
    rb"BM....\0\0\0\0": ImageType("image/bmp", "bmp"),
    rb"II\*\0|MM\0\*": ImageType("image/tiff", "tiff"),
    rb"....ftypavi[fs]": ImageType("image/avif", "avif"),
    rb"....ftyphei[cx]": ImageType("image/heic", "heic"),
    rb"\0\0\x01\0": ImageType("image/x-icon", "ico"),
    rb"(?:\xef\xbb\xbf)?(?>\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE svg[^>]*>)*+<svg[\s>]": ImageType("image/svg+xml", "svg"),
}


def image_type(content: bytes) -> ImageType | None:
    start = content[:4096]
    return next((kind for signature, kind in _SIGNATURES.items() if re.match(signature, start, re.DOTALL)), None)
