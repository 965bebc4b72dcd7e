"""Translating with a sequence-to-sequence model from the hub: Marian, NLLB, M2M100 or T5."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
import transformers

from absacli.core.errors import UsageError, first_line
from absacli.core.languages import Language, language
from absacli.core.record import Record
from absacli.core.sentences import sentences
from absacli.core.spans import Span
from absacli.core.translation import Proposal, terms_of, untranslated
from absacli.models.hub import fetch, quiet
from absacli.models.precision import has_bf16, pick_device

BATCH = 32
MAX_TOKENS = 400
BEAMS = 3
# Where a model's code is not simply the language's ISO 639-3 code.
_OWN_CODES = {
    **{"ara": "arb", "aze": "azj", "fas": "pes", "lav": "lvs", "mon": "khk", "msa": "zsm", "nep": "npi"},
    **{"nor": "nob", "sqi": "als", "swa": "swh", "uzb": "uzn", "zho": "cmn"},
}

type Job = tuple[str, Language]
"""A text, and its language."""


class HubTranslator:
    """Such a model can't be asked which words stand for a term, so each attempt finds out another way."""

    def __init__(self, name: str, target: Language, source: Language | None, device_name: str) -> None:
        self.name, self.target, self.source, self.device = name, target, source, pick_device(device_name)
        folder = fetch(name)
        dtype = torch.bfloat16 if has_bf16(self.device) else torch.float32
        try:
            with quiet():
                self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
                    folder, trust_remote_code=False
                )
                self.model: Any = transformers.AutoModelForSeq2SeqLM.from_pretrained(
                    folder, dtype=dtype, trust_remote_code=False
                )
        except Exception as error:  # each architecture and file format fails in its own way
            fix = "Give a Marian, NLLB, M2M100 or T5 model, or an endpoint's URL."
            raise UsageError(f"can't load a translator ({first_line(error)})", fix, name) from None
        self.model.to(self.device).eval()
        self.vocabulary = self.tokenizer.get_vocab()
        self.conventions(source or language("en"))  # an unknown language should fail before any work
        self._known: dict[tuple[Job, int], str | None] = {}

    def propose(self, records: Sequence[Record], attempt: int) -> list[Proposal | None]:
        """First each term alone; then the term in brackets inside its sentence; then a wider search."""
        if attempt == 0:
            self._known.clear()
        beams = BEAMS if attempt == 2 else 1
        plans = [self._plan(record, in_context=attempt > 0) for record in records]
        self._translate([job for texts, _ in plans for job in texts], beams)
        self._translate([job for _, terms in plans for jobs in terms.values() for job in jobs], 1)
        proposals: list[Proposal | None] = []
        for texts, terms in plans:
            parts = [
                None if untranslated(job[0], self._known[job, beams]) else self._known[job, beams]
                for job in texts
            ]
            words = {
                term: _candidates(term, [self._known[job, 1] for job in jobs]) for term, jobs in terms.items()
            }
            proposals.append(Proposal(" ".join(filter(None, parts)), words) if all(parts) else None)
        return proposals

    def conventions(self, source: Language) -> tuple[str, dict[str, int]]:
        """How this model is told its languages: a prefix for the text, and options for `generate`."""
        kind, target = self.model.config.model_type, self.target
        if kind == "marian":  # only a model of several target languages has such tokens
            several = self.tokenizer.supported_language_codes
            return (f"{self._token(target, '>>{}(_[A-Z][a-z]+)?<<')} " if several else ""), {}
        if kind == "t5" and self.model.config.is_gated_act:  # under T5's prefix, Flan-T5 echoes a lone word
            return f"Translate to {target.name}: ", {}
        if kind in ("t5", "mt5", "umt5"):
            return f"translate {source.name} to {target.name}: ", {}
        if kind not in ("m2m_100", "nllb-moe"):
            raise UsageError(
                f"can't translate with a {kind} model", "Give Marian, NLLB, M2M100 or T5.", self.name
            )
        if hasattr(self.tokenizer, "get_lang_id"):
            if unknown := {source.short, target.short} - set(self.tokenizer.lang_code_to_token):
                raise UsageError(
                    f"the model has no language {min(unknown)}", "Choose another model.", self.name
                )
            self.tokenizer.src_lang = source.short
            return "", {"forced_bos_token_id": self.tokenizer.get_lang_id(target.short)}
        code = "{}(_[A-Z][a-z]+)?"
        self.tokenizer.src_lang = self._token(source, code, among=self.tokenizer.all_special_tokens)
        first = self._token(target, code, among=self.tokenizer.all_special_tokens)
        return "", {"forced_bos_token_id": self.vocabulary[first]}

    def _token(self, lang: Language, pattern: str, among: Sequence[str] = ()) -> str:
        tokens = sorted(among or self.tokenizer.supported_language_codes, key=lambda t: ("Latn" not in t, t))
        for code in (lang.written, lang.long, _OWN_CODES.get(lang.long, lang.long), lang.short):
            if found := [token for token in tokens if re.fullmatch(pattern.format(re.escape(code)), token)]:
                return found[0]
        raise UsageError(f"the model has no language {lang.written}", "Give its own code for it.", self.name)

    def _plan(self, record: Record, in_context: bool) -> tuple[list[Job], dict[str, list[Job]]]:
        """What to translate: each sentence, since such models drop all but the first, and each term."""
        text, parts = record["text"], sentences(record)
        lang = self.source or language(str(record.get("lang") or "en"))
        terms = {
            term: [(each, lang) for each in (term, *(_bracketed(text, span, parts) if in_context else ()))]
            for term, span in terms_of(record).items()
        }
        return [(text[start:end], lang) for start, end in parts], terms

    def _translate(self, jobs: list[Job], beams: int) -> None:
        by_language = defaultdict(list)
        for text, lang in sorted(
            {job for job in jobs if (job, beams) not in self._known}, key=lambda j: (len(j[0]), j)
        ):
            by_language[lang].append(text)
        for lang, texts in by_language.items():
            for start in range(0, len(texts), BATCH // beams):
                batch = texts[start : start + BATCH // beams]
                for text, answer in zip(batch, self._generate(batch, lang, beams), strict=True):
                    self._known[(text, lang), beams] = answer

    def _generate(self, texts: list[str], source: Language, beams: int) -> list[str | None]:
        """None for a text that is too long, and for an answer that is cut off or lacks a letter."""
        prefix, options = self.conventions(source)
        inputs = self.tokenizer(
            [prefix + text for text in texts],
            padding=True,
            truncation=True,
            max_length=MAX_TOKENS,
            return_tensors="pt",
        ).to(self.device)
        lengths = inputs["attention_mask"].sum(1).tolist()
        with torch.no_grad(), quiet():
            limit = min(2 * max(lengths) + 10, MAX_TOKENS + 100)
            rows = self.model.generate(
                **inputs, **options, num_beams=beams, do_sample=False, max_new_tokens=limit
            )
        answers: list[str | None] = []
        for length, row in zip(lengths, rows.tolist(), strict=True):
            # Some models are forced to end at the limit, so an end there does not count.
            ended = self.tokenizer.eos_token_id in row[1:limit]
            sound = length < MAX_TOKENS and ended and self.tokenizer.unk_token_id not in row
            answers.append(self.tokenizer.decode(row, skip_special_tokens=True).strip() if sound else None)
        return answers


def _bracketed(text: str, span: Span | None, parts: list[Span]) -> list[str]:
    """The term's sentence, with the term marked in two ways that translators tend to keep."""
    if span is None:
        return []
    first, last = span
    return [
        f"{text[start:first]}{left}{text[first:last]}{right}{text[last:end]}"
        for start, end in parts
        if start <= first and last <= end and not re.search(r'[\[\]"„“”«»]', text[start:end])
        for left, right in ("[]", '""')
    ]


def _candidates(term: str, answers: list[str | None]) -> list[str]:
    """`answers` are the term translated alone, then its bracketed sentences."""
    marked = (re.search(r'[\["„“«]([^\[\]"„“”«»]+)[\]"“”»]', answer or "") for answer in answers[1:])
    found = [*(match[1] for match in marked if match), answers[0] or ""]
    # Brackets may drift to hold a whole clause, and a bare noun often comes back with an article.
    phrases = [each.strip(" .!") for each in found if 0 < len(each.split()) <= 2 * len(term.split()) + 1]
    longer = [phrase.split(maxsplit=1) for phrase in phrases if len(phrase.split()) > len(term.split())]
    # The term itself comes first: a weak model that kept it in the sentence may mistranslate it alone.
    return [term] + [rest for first, rest in longer if len(first) <= 3] + phrases
