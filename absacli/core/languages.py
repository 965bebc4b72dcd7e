"""Languages, by any of the names and codes that users and models give them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from absacli.core.errors import DataError, UsageError, shown


class Language(NamedTuple):
    written: str
    short: str
    """ISO 639-1, where it has such a code."""
    long: str
    """ISO 639-3."""
    name: str


@lru_cache(maxsize=256)
def language(written: str) -> Language:
    """From `de`, `deu`, `de-AT`, `deu_Latn` or `German`."""
    import pycountry

    code = re.split("[-_]", written)[0]
    field = {2: "alpha_2", 3: "alpha_3"}.get(len(code), "name")
    if not (found := pycountry.languages.get(**{field: code})):
        raise UsageError(f"unknown language {shown(written)}", "Give an ISO 639 code, such as de or deu.")
    name = re.sub(r"^Modern | \(.*", "", found.name)
    return Language(written, getattr(found, "alpha_2", found.alpha_3), found.alpha_3, name)


def mbart_code(lang: str | None, codes: Sequence[str]) -> str:
    """`de_DE` for `de`, `German` and the like."""
    if lang is None:
        raise DataError('mBART must be told the language, and the record has no "lang"', "Give --lang.")
    short = re.split("[-_]", lang)[0].lower()
    if len(short) != 2:
        with suppress(UsageError):
            short = language(lang).short
    if not (code := next((code for code in codes if code.startswith(f"{short}_")), None)):
        known = ", ".join(code[:2] for code in codes)
        raise DataError(f"this mBART has no language {shown(lang)}", f"It has: {known}.")
    return code
