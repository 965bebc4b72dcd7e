"""Recognising a table's columns, or a record's fields, by the names that people give them."""

import re
from collections.abc import Iterable, Sequence

from absacli.core.errors import DataError, shown

# Best first: an export with both "Review Text" and "Comment" means the first.
TEXT_NAMES = (
    *("text", "reviewtext", "reviewstext", "reviewbody", "reviewcontent", "sentence", "review", "reviews"),
    *("commenttext", "content", "body", "comment", "comments", "feedback", "message", "texto", "texte"),
    *("tekst", "testo", "текст", "отзыв", "avis", "commentaire", "comentario", "reseña", "kommentar"),
    *("rezension", "recenze", "recensie", "recensione", "yorum", "评论", "レビュー"),
)
ID_NAMES = ("id",)


def name_key(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def find(names: Iterable[str], wanted: Sequence[str]) -> str | None:
    """The first of `wanted` that is among `names`, whatever its case and spacing, as `names` spell it."""
    present = list(names)
    keys = {name_key(name): name for name in reversed(present)}
    for name in wanted:
        if name in present:
            return name
        if name_key(name) and name_key(name) in keys:
            return keys[name_key(name)]
    return None


def record_names(names: Sequence[str], text_column: str | None, id_column: str | None) -> dict[str, str]:
    """How to rename fields so that the text is in `text` and the id in `id`, with none overwritten."""
    renames = {}
    for field, chosen, usual in (("text", text_column, TEXT_NAMES), ("id", id_column, ID_NAMES)):
        name = find(names, [chosen] if chosen else usual)
        if name is None and chosen:
            raise DataError(
                f"there is no column {shown(chosen)}",
                f"Give --{field}-column one of {shown(list(names), 300)}.",
            )
        if name is not None and name != field:
            renames[name] = field
            renames.setdefault(field, f"original_{field}")
    return renames
