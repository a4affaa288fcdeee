"""The environment variables that the server reads. Files get their names, and never their values."""

import os
import re

SECRETS = (
    "APM_MODEL_API_KEY",
    "ANTHROPIC_API_KEY",
    "PERPLEXITY_API_KEY",
    "PLANE_API_KEY",
    "APM_TOKEN",
    "APM_DATABASE_URL",
)

# A key always goes with its address, or one meant for a private server would be sent to the public one.
_USUAL = (
    "APM_PLANNER",
    "APM_MODEL",
    "APM_MODEL_API_KEY",
    "APM_MODEL_BASE_URL",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_BASE_URL",
    "PERPLEXITY_API_KEY",
    "PERPLEXITY_BASE_URL",
    "PLANE_API_KEY",
    "PLANE_BASE_URL",
    "PLANE_WORKSPACE",
)
_OURS = re.compile("|".join([*_USUAL, "ANTHROPIC_MODEL", "PLANE_WEB_URL", "PLANE_SYNC_STATES", "APM_[A-Z_]+"]))
_REFERENCE = re.compile(r"\$\{[^}]+\}|\$[A-Z_]+")
_SHORTEST_SECRET = 6  # to hide anything shorter would only garble the message


def value_of(name: str) -> str:
    return os.environ.get(name, "").strip()


def those_set() -> list[str]:
    return sorted(name for name in os.environ if _OURS.fullmatch(name) and value_of(name))


def to_forward() -> list[str]:
    return list(dict.fromkeys([*_USUAL, *those_set()]))


def is_reference(value: str) -> bool:
    return bool(_REFERENCE.fullmatch(value.strip()))


def drop_unexpanded() -> None:
    """A client that has no value for `${env:NAME}` may pass that text on, which is no setting."""
    for name in (*those_set(), "PROJECT_ROOT"):
        if is_reference(value_of(name)):
            del os.environ[name]


def without_secrets(text: str) -> str:
    for name in SECRETS:
        if len(secret := value_of(name)) >= _SHORTEST_SECRET:
            text = text.replace(secret, f"<{name}>")
    return text


def is_on_a_server() -> bool:
    """Tell whether the plan is kept somewhere else than in the project."""
    return any(map(value_of, ("APM_DATABASE_URL", "APM_TASK_ADDR", "APM_SERVER_ADDR")))
