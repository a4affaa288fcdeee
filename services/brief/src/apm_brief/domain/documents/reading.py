import msgspec

from apm_brief.domain.brief import Brief, Feature, Item


def read_brief(text: str, name: str = "") -> Brief:
    """Read brief JSON, Markdown or plain text. `name` is the file's path within the project, if there is one.

    A brief may have no features: an interview can ask for them, and `draft_outline` refuses it.
    """
    if text.lstrip().startswith("{"):
        return msgspec.json.decode(text, type=Brief)
    title, *rest = ("\n" + text).split("\n## ")
    features = []
    for section in rest:
        heading, *lines = section.splitlines()
        features.append(Feature(heading, items=tuple(Item(line[2:]) for line in lines if line.startswith("- "))))
    return Brief(title=title.strip("# \n").partition("\n")[0] or name, features=tuple(features))
