"""The brief service's settings, from the environment."""

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from apm_errors import ApmError, Code


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, str_strip_whitespace=True)

    anthropic_api_key: SecretStr = SecretStr("")
    anthropic_base_url: str = Field(default="https://api.anthropic.com", pattern="^https?://")
    anthropic_model: str = "claude-sonnet-5-6"
    perplexity_api_key: SecretStr = SecretStr("")
    perplexity_base_url: str = Field(default="https://api.perplexity.ai", pattern="^https?://")
    apm_model_concurrency: int = Field(default=10, ge=1, le=64)
    apm_model_max_tokens: int = Field(default=32_000, ge=1)
    apm_model_timeout_seconds: float = Field(default=900, gt=0)

    @field_validator("anthropic_api_key", "perplexity_api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr) -> SecretStr:
        text = key.get_secret_value().strip()
        if not (text.isascii() and text.isprintable()):
            raise ValueError("it has characters that no key has, perhaps from being pasted")
        return SecretStr(text)


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = "; ".join(f"{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise ApmError(Code.NOT_CONFIGURED, f"Correct the server's environment and restart it. {faults}.") from None
