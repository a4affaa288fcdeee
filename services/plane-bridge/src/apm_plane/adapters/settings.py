"""Which Plane to call, and as whom."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from apm_errors import ApmError, Code

CLOUD_API = "https://api.plane.so"
CLOUD_WEB = "https://app.plane.so"


@dataclass(frozen=True)
class Credentials:
    base_url: str
    api_key: str = field(repr=False)

    def __post_init__(self) -> None:
        if not self.api_key:
            message = (
                "Plane is not set up. Set PLANE_API_KEY (a personal access token from Plane's settings), "
                "PLANE_WORKSPACE and, for a server of your own, PLANE_BASE_URL."
            )
            raise ApmError(Code.NOT_CONFIGURED, message)
        if not re.fullmatch("[!-~]+", self.api_key):  # httpx would quote the key in its own complaint
            raise ApmError(Code.NOT_CONFIGURED, "PLANE_API_KEY has characters that no key has. Copy it again.")


@dataclass(frozen=True)
class Settings:
    base_url: str
    web_url: str  # empty when it is only presumed to be base_url
    workspace: str
    api_key: str = field(repr=False)

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> "Settings":
        base_url = re.sub(r"/api(/v[12])?$", "", _url(environment, "PLANE_BASE_URL"))
        if base_url in ("", CLOUD_WEB):
            base_url = CLOUD_API
        return cls(
            base_url=base_url,
            web_url=_url(environment, "PLANE_WEB_URL") or (CLOUD_WEB if base_url == CLOUD_API else ""),
            workspace=environment.get("PLANE_WORKSPACE", "").strip(),
            api_key=environment.get("PLANE_API_KEY", "").strip(),
        )


def _url(environment: Mapping[str, str], name: str) -> str:
    text = environment.get(name, "").strip().rstrip("/")
    try:
        url = urlsplit(text)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0 and not re.search(r"[@?#\s]", text)
    except ValueError:
        usable = False
    if text and not usable:  # the value is not shown, since it may hold a password
        message = f"{name} must be an address like https://plane.example.com, with no password or query."
        raise ApmError(Code.NOT_CONFIGURED, message)
    return text
