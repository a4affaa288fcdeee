"""Lines of a feature that set a field of its task, such as "Labels: api, auth"."""

import re

from apm_text import split_list

_LINE = re.compile(r"(?:[-*+] )?\**(labels|files|type)(?::\**|\**:) +(.{1,2000})", re.IGNORECASE)
# "Files: upload and share them" describes a product, so a value must have the shape of its field.
_VALUES = {"labels": r"[\w:/+-]{1,40}", "files": r"(?=.*(?:/|\*|\.\w))\S+", "type": r"task|bug|epic"}


def stated_fields(text: str) -> dict[str, str | tuple[str, ...]]:
    fields: dict[str, str | tuple[str, ...]] = {}
    for found in filter(None, map(_LINE.fullmatch, map(str.strip, text.splitlines()))):
        name, values = found[1].lower(), tuple(split_list(found[2].replace("`", "").removesuffix(".")))
        if values and all(re.fullmatch(_VALUES[name], value, re.IGNORECASE) for value in values):
            fields[name] = values[0].lower() if name == "type" else values
    return fields
