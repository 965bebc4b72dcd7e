"""A user's own categories."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from absacli.core.errors import UsageError, shown
from absacli.core.fields import value_of
from absacli.core.labels import category_key

OTHER = "other"
MAX_CATEGORIES, MAX_EXAMPLES = 1000, 20_000
NAME_COLUMNS = ("name", "category", "category name", "topic", "aspect")
DESCRIPTION_COLUMNS = ("description", "definition", "meaning")
EXAMPLE_COLUMNS = ("examples", "example terms", "example", "terms", "keywords")


class Category(NamedTuple):
    name: str
    description: str = ""
    examples: tuple[str, ...] = ()


type Categories = Iterable[str | Category | Mapping[str, Any]]
"""Names, or mappings with a `name` and perhaps a `description` and `examples`."""


def checked_categories(given: Categories) -> list[Category]:
    categories = list(map(_category, _split(given) if isinstance(given, str) else given))
    if len(categories) > MAX_CATEGORIES or sum(len(each.examples) for each in categories) > MAX_EXAMPLES:
        raise UsageError(
            f"there are over {MAX_CATEGORIES:,} categories or {MAX_EXAMPLES:,} examples", "Give fewer."
        )
    keys = Counter(category_key(each.name) for each in categories)
    for name, _, _ in categories:
        if not (key := category_key(name)) or keys[key] > 1:
            raise UsageError(
                f"the category {shown(name)} is {'repeated' if key else 'empty'}", "Name each once."
            )
    return categories


def _split(text: str) -> list[str]:
    return re.split("[,，、;；|\n]", text)


def _category(given: object) -> Category:
    if isinstance(given, Category):
        return given
    fields = given if isinstance(given, Mapping) else {"name": given}
    name, description, examples = (
        value_of(fields, *names) or "" for names in (NAME_COLUMNS, DESCRIPTION_COLUMNS, EXAMPLE_COLUMNS)
    )
    examples = _split(examples) if isinstance(examples, str) else examples
    texts = [name, description, *examples] if isinstance(examples, list | tuple) else [None]
    if not all(isinstance(text, str) for text in texts):
        raise UsageError(
            f"can't use the category {shown(given)}", "Its name, description and examples must be text."
        )
    return Category(name.strip(), description.strip(), tuple(filter(None, map(str.strip, examples))))
