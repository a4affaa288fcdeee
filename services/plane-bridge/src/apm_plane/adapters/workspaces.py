"""Opens workspaces. All that is remembered between calls is kept apart by credentials."""

import re
from functools import cached_property
from urllib.parse import urlsplit

import httpx
from cachetools import LRUCache

from apm_errors import YOURS, ApmError, Code, again, invalid
from apm_plane.adapters.http_session import Session, new_client
from apm_plane.adapters.plane_client import PlaneClient
from apm_plane.adapters.settings import Credentials, Settings, read_settings
from apm_plane.application.cache import Cache
from apm_plane.application.directory import Directory
from apm_plane.domain.keys import parse_address
from apm_rpc.caller import current_caller
from apm_text import shorten


class Workspaces:
    def __init__(self) -> None:
        self._client: httpx.AsyncClient | None = None
        self._sessions = LRUCache[Credentials, tuple[Session, Cache]](maxsize=1024)

    @cached_property
    def settings(self) -> Settings:
        return read_settings()

    def open(self, slug: str = "", key: str = "", *, reserve: int = 0, needs_slug: bool = True) -> Directory:
        """Begin one call, with the caller's key if they brought one. It leaves `reserve` of the rate limit.

        `key` is that of the item that the call is about, or its URL, which names the workspace.
        """
        settings = self.settings
        credentials = settings.credentials(current_caller.get())
        slug = (key and self._slug_in(key, slug.strip())) or slug.strip() or settings.workspace
        if not slug and needs_slug:
            message = "No workspace is named, and PLANE_WORKSPACE is not set."
            raise ApmError(Code.INVALID_ARGUMENT, message, again("name one", slug=YOURS), missing=["slug"])
        if not re.fullmatch(r"[\w-]{0,100}", slug):
            wanted = "the workspace's name in Plane's web address, like acme"
            raise invalid("slug", f"must be {wanted}, not {shorten(slug, 100)!r}.")
        self._client = self._client or new_client()
        if credentials not in self._sessions:
            self._sessions[credentials] = Session(self._client, credentials), Cache()
        session, cache = self._sessions[credentials]
        return Directory(PlaneClient(session, slug, settings.known_web_url or settings.base_url, reserve), cache)

    def _slug_in(self, key: str, slug: str) -> str:
        address, web_url = parse_address(key), self.settings.known_web_url
        if slug and address.slug and slug != address.slug:
            message = f"That URL is in the workspace {address.slug!r}, not {slug!r}."
            raise ApmError(Code.INVALID_ARGUMENT, message, again("use the URL's", slug=None), argument="slug")
        if address.host and web_url and address.host != urlsplit(web_url).hostname:
            raise invalid("key", f"is a URL on {address.host}, and this Plane is at {web_url}. Write it like ACME-130.")
        return address.slug

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()
