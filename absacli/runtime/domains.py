"""Which of a schema's domains a record is in."""

from absacli.core.errors import unknown
from absacli.core.labels import NO_DOMAIN, Schema, domain_of
from absacli.core.record import Record
from absacli.runtime.names import DOMAIN_ALIASES


class Domains:
    def __init__(self, schema: Schema, chosen: str | None) -> None:
        self.schema, named = schema, schema.named_domains
        self.chosen = None if chosen is None else self._known(chosen.strip().casefold())
        if chosen is not None and self.chosen is None and named:
            raise unknown("domain", chosen, named)
        has_own = bool(schema.domains[NO_DOMAIN])
        self.fallback = named[0] if len(named) == 1 and not has_own else NO_DOMAIN
        self.needed = len(named) > 1 and not has_own
        """With no domain to choose among the categories, any subject would get some subject's."""

    def of(self, record: Record) -> str:
        """The chosen one, else the record's own if it is known."""
        return self.chosen or self._known(domain_of(record)) or self.fallback

    def _known(self, name: str) -> str | None:
        return next((d for d in (name, DOMAIN_ALIASES.get(name)) if d and d in self.schema.domains), None)
