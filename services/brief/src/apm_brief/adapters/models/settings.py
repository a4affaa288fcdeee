"""Settings from the environment. Each provider declares its own in its file."""

from typing import Annotated, Self

import httpx
from pydantic import AfterValidator, Field, HttpUrl, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from apm_errors import ApmError, Code


def _fitting_a_header(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("it has characters that no key has, perhaps from being pasted")
    return SecretStr(text)


def _being_an_address(text: str) -> str:
    HttpUrl(text)
    try:
        httpx.URL(text)  # which sends to it, and is stricter in other ways
    except httpx.InvalidURL as error:
        raise ValueError(str(error)) from None
    return text


def misconfigured(told: str) -> ApmError:
    return ApmError(Code.NOT_CONFIGURED, f"Correct the server's environment and restart it. {told}.")


Key = Annotated[SecretStr, AfterValidator(_fitting_a_header)]
Address = Annotated[str, Field(pattern="^https?://"), AfterValidator(_being_an_address)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, str_strip_whitespace=True)

    @classmethod
    def read(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            prefix = cls.model_config["env_prefix"]
            told = "; ".join(f"{prefix}{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
            raise misconfigured(told) from None


class Endpoint(Settings, env_prefix="APM_"):
    """The names that every provider shares. The key goes with this address, and no other."""

    model: str = ""
    model_base_url: Address | None = None
    model_api_key: Key | None = None

    @property
    def key(self) -> str:
        return self.model_api_key.get_secret_value() if self.model_api_key else ""


class Limits(Settings, env_prefix="APM_MODEL_"):
    concurrency: int = Field(default=10, ge=1, le=64)
    max_tokens: int = Field(default=32_000, ge=1)
    timeout_seconds: float = Field(default=900, gt=0)
