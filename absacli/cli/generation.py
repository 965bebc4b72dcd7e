"""Options that the commands of the generative methods share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from absacli.core.errors import UsageError

if TYPE_CHECKING:
    from absacli.core.categories import Category

SchemaSource = Annotated[
    str | None, typer.Option("--schema", metavar="MODEL|FILE", help="Allow the labels of this model or file.")
]
Categories = Annotated[str | None, typer.Option(metavar="A,B,...|FILE", help="Your own categories.")]
Linearizer = Annotated[
    str | None, typer.Option(metavar="NAME", help="markers (the default), paraphrase or json.")
]
Order = Annotated[
    str | None, typer.Option(metavar="LETTERS", help="Of aspect, category, opinion and polarity, as in CAP.")
]
Prompts = Annotated[
    list[str] | None,
    typer.Option("--prompt", metavar="[LANG=]FILE", help="An LLM's prompt template. Repeatable."),
]
Concurrency = Annotated[
    int, typer.Option(min=1, max=64, metavar="N", help="Requests in flight at an endpoint.")
]
Timeout = Annotated[
    float, typer.Option(min=0.01, metavar="SECONDS", help="Seconds to wait for an endpoint's answer.")
]


def listed(categories: str | None) -> list[Category]:
    if categories is None:
        return []
    from absacli.formats.categories import load_categories

    return load_categories(categories)


def templates(settings: list[str] | None) -> dict[str, str]:
    found = {}
    for setting in settings or ():
        named = re.fullmatch(r"([A-Za-z_-]{2,12})=(.+)", setting)
        lang, name = named.groups() if named else ("", setting)
        import chardet

        try:
            written = Path(name).read_bytes()
        except OSError as error:
            raise UsageError(f"can't read the prompt ({error.strerror})", "Check the path.", name) from None
        text = written.decode(chardet.detect(written)["encoding"] or "utf-8", "replace")
        found[lang] = text.replace("\r\n", "\n").strip()
    return found
