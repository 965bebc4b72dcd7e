"""Answers from a chat endpoint. It is asked to keep to a JSON Schema, and trusted with nothing."""

from collections.abc import Iterator, Sequence

from absacli.core.answers import Answer, Job, as_written, repaired
from absacli.core.prompts import json_schema, prompt
from absacli.core.snapping import Snapper
from absacli.runtime.decoding import Decoding
from absacli.runtime.endpoint import Endpoint, Request
from absacli.runtime.folder import Generation


class EndpointWriter:
    def __init__(self, endpoint: Endpoint, generation: Generation, decoding: Decoding) -> None:
        self.endpoint, self.generation, self.decoding = endpoint, generation, decoding
        self.exact = decoding.constraint == "exact"

    def write(self, jobs: Sequence[Job]) -> Iterator[Answer]:
        for job, reply in zip(jobs, self.endpoint.complete(map(self._request, jobs)), strict=True):
            if self.exact:
                snapper = Snapper(job.text, job.categories, job.polarities)
                # A given term need not be in the text, and only its sentiment is wanted.
                elements = [
                    each for each in job.linearizers[0].elements if not (job.given and each == "term")
                ]
                yield repaired(reply.text, snapper, elements, reply.cut_off)
            else:
                yield as_written(reply.text, job, reply.cut_off)

    def _request(self, job: Job) -> Request:
        asked = prompt(job, self.generation.prompts, self.generation.examples)
        schema = json_schema(job.linearizers[0].elements, job.categories, job.polarities)
        return Request(
            [{"role": "user", "content": asked}],
            self.decoding.max_tokens,
            schema=schema if self.exact else None,
        )
