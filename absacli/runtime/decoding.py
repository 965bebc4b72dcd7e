"""How a generator's answers are searched for."""

from dataclasses import dataclass

from absacli.core.errors import UsageError, unknown

CONSTRAINTS = ("exact", "bag", "free")
MAX_BEAMS = 64


@dataclass(frozen=True)
class Decoding:
    constraint: str = "exact"
    beams: int | None = None
    """By default, the method's own number."""
    max_tokens: int = 512

    @classmethod
    def of(cls, constraint: str | None, beams: int | None, max_tokens: int | None) -> Decoding:
        """From a user's options, each of which may be left out."""
        if constraint not in (None, *CONSTRAINTS):
            raise unknown("decoding", str(constraint), CONSTRAINTS)
        if (beams is not None and not 1 <= beams <= MAX_BEAMS) or (max_tokens is not None and max_tokens < 1):
            raise UsageError(f"--beams runs from 1 to {MAX_BEAMS}, and --max-tokens from 1")
        return cls(constraint or cls.constraint, beams, max_tokens or cls.max_tokens)
