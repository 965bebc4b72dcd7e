"""Recognising a table's columns, or a record's fields, by the names that people give them."""

from collections.abc import Sequence

from absacli.core.errors import DataError, shown
from absacli.core.fields import find

# Best first: an export with both "Review Text" and "Comment" means the first.
TEXT_NAMES = (
    *("text", "reviewtext", "reviewstext", "reviewbody", "reviewcontent", "sentence", "review", "reviews"),
    *("commenttext", "content", "body", "comment", "comments", "feedback", "message", "texto", "texte"),
    *("tekst", "testo", "текст", "отзыв", "avis", "commentaire", "comentario", "reseña", "kommentar"),
    *("rezension", "recenze", "recensie", "recensione", "yorum", "评论", "レビュー"),
)
ID_NAMES = ("id",)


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
