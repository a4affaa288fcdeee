import msgspec

from apm_brief.domain.brief import Brief

FORMATS = ("json", "markdown", "text")


def write_brief(brief: Brief, format: str) -> str:
    """Write a brief in one of FORMATS."""
    if format == "json":
        return msgspec.json.format(msgspec.json.encode(brief)).decode() + "\n"
    lines = [f"# {brief.title}", brief.description]
    for feature in brief.features:
        lines += [f"## {feature.title}", *(f"- {item.title}" for item in feature.items)]
    return "\n\n".join(lines) + "\n"
