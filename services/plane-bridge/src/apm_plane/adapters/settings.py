"""Which Plane to call, and as whom."""

import re
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import AfterValidator, Field, HttpUrl, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from apm_errors import ApmError, Code
from apm_rpc.caller import Caller

CLOUD_API = "https://api.plane.so"
CLOUD_WEB = "https://app.plane.so"
_WHERE = f"PLANE_BASE_URL (your server, like https://plane.example.com, or {CLOUD_API} for Plane Cloud)"


@dataclass(frozen=True)
class Credentials:
    base_url: str
    api_key: str = field(repr=False)
    is_bearer: bool = False  # a bot's token, on the editions that have bots

    @property
    def header(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.api_key}"} if self.is_bearer else {"X-API-Key": self.api_key}


def _address(text: str) -> str:
    return text and str(HttpUrl(text)).rstrip("/")


def _api_address(text: str) -> str:
    address = re.sub(r"/api(/v[12])?$", "", _address(text))
    return CLOUD_API if address == CLOUD_WEB else address


Url = Annotated[str, Field(pattern=r"^[^@?#\s]*$")]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PLANE_", str_strip_whitespace=True)

    base_url: Annotated[Url, AfterValidator(_api_address)] = ""
    web_url: Annotated[Url, AfterValidator(_address)] = ""
    api_key: str = Field(default="", repr=False)
    workspace: str = ""
    sync_states: str = ""

    @property
    def known_web_url(self) -> str:
        """Empty when the web app is only presumed to be at `base_url`."""
        return self.web_url or (CLOUD_WEB if self.base_url == CLOUD_API else "")

    def credentials(self, caller: Caller) -> Credentials:
        """A key goes only to an address that its owner named, so there is no default one."""
        key = caller.plane_key or self.api_key
        if not key:
            message = "Set PLANE_API_KEY (a personal access token from Plane's settings), PLANE_WORKSPACE and"
            raise ApmError(Code.NOT_CONFIGURED, f"Plane is not set up. {message} {_WHERE}.")
        if not self.base_url:
            raise ApmError(Code.NOT_CONFIGURED, f"Plane has no address, so the key was not sent. Set {_WHERE}.")
        if caller.plane_key and caller.plane_url and not self._is_at(caller.plane_url):
            message = (
                f"Your key is for another Plane than this bridge's, {self.web_url or self.base_url}, so it was not "
                "sent. Set PLANE_BASE_URL and PLANE_API_KEY for that one, or unset both to use the bridge's key."
            )
            raise ApmError(Code.NOT_CONFIGURED, message)
        if not (found := re.fullmatch("((?i:bearer) +)?([!-~]+)", key)):  # httpx would quote it in its own complaint
            raise ApmError(Code.NOT_CONFIGURED, "PLANE_API_KEY has characters that no key has. Copy it again.")
        return Credentials(self.base_url, found[2], is_bearer=bool(found[1]))

    def _is_at(self, url: str) -> bool:
        """A bridge may reach Plane by a private address, where people know only the web app's."""
        try:
            return _api_address(url) in (self.base_url, self.web_url)
        except ValidationError:
            return False


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:  # the value is not shown, since it may hold a password
        name = f"PLANE_{error.errors()[0]['loc'][0]}".upper()
        message = f"{name} must be an address like https://plane.example.com, with no password or query."
        raise ApmError(Code.NOT_CONFIGURED, message) from None
