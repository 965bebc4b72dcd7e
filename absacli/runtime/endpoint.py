"""The client for an OpenAI-compatible chat endpoint: concurrent, in order, with time-outs and retries."""

import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import openai

from absacli.core.errors import AbsaError, UsageError, first_line, shown

RETRIES = 4
"""The library retries lost connections, time-outs, 408, 409, 429 and 5xx, and obeys Retry-After."""


@dataclass(frozen=True)
class Request:
    messages: list[dict[str, str]]
    max_tokens: int
    temperature: float = 0.0
    schema: dict[str, Any] | None = None
    """The JSON Schema to hold the answer to, on a server that can."""


class Reply(NamedTuple):
    text: str
    cut_off: bool


class Endpoint:
    def __init__(
        self, url: str, model: str | None = None, concurrency: int = 4, timeout: float = 120
    ) -> None:
        base = url.rstrip("/").removesuffix("/chat/completions")
        try:
            parts = urlsplit(base)
            if not parts.hostname or parts.port == 0 or parts.username or parts.query:
                raise ValueError
        except ValueError:
            fix = "Give one such as http://localhost:8000/v1, and any key in ABSACLI_API_KEY."
            raise UsageError("the endpoint's URL is malformed, or has a password or a query", fix) from None
        self.url, self.concurrency = base if parts.path else f"{base}/v1", concurrency
        self._key = _key_for(self.url)
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError("the API key has characters that a header can't hold", "Check ABSACLI_API_KEY.")
        self._client = openai.OpenAI(
            base_url=self.url, api_key=self._key or "none", timeout=timeout, max_retries=RETRIES
        )
        self._unsupported: set[str] = set()
        self.model = model or self._only_model()

    def complete(self, requests: Iterable[Request]) -> Iterator[Reply]:
        """The replies in the requests' order, with up to `concurrency` in flight."""
        flying: deque[Future[Reply]] = deque()
        for request in requests:
            if len(flying) == self.concurrency:
                yield flying.popleft().result()
            flying.append(Future())
            # Not a pool: its threads would keep a cancelled run alive until their requests time out.
            threading.Thread(target=self._settle, args=(request, flying[-1]), daemon=True).start()
        yield from (future.result() for future in flying)

    def _settle(self, request: Request, future: Future[Reply]) -> None:
        try:
            future.set_result(self._ask(request))
        except Exception as error:
            future.set_exception(self._failure(error))

    def _ask(self, request: Request) -> Reply:
        limit = "max_completion_tokens" if "max_tokens" in self._unsupported else "max_tokens"
        options: dict[str, Any] = {limit: request.max_tokens, "temperature": request.temperature}
        if request.schema:
            shape = {"name": "answer", "strict": True, "schema": request.schema}
            options["response_format"] = {"type": "json_schema", "json_schema": shape}
        options = {name: value for name, value in options.items() if name not in self._unsupported}
        messages: Any = request.messages
        try:
            choice = self._client.chat.completions.create(
                model=self.model, messages=messages, **options
            ).choices[0]
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            # Servers and models differ in which options they take, and name the one that they refuse.
            said = str(error.body).lower().replace("json_schema", "response_format")
            if "context" in said and ("length" in said or "size" in said):
                return Reply("", cut_off=True)
            refused = {name for name in options if name in said and name != "max_completion_tokens"}
            if not refused:
                raise
            self._unsupported |= refused
            return self._ask(request)
        text = (choice.message.content or "").encode(errors="replace").decode()  # a cut may halve an emoji
        return Reply(text, choice.finish_reason == "length")

    def _only_model(self) -> str:
        try:
            names = [model.id for model in self._client.models.list()]
        except openai.NotFoundError:
            names = []
        except Exception as error:
            raise self._failure(error) from None
        if len(names) != 1:
            listed = f" one of {shown(names, 300)}" if names else ""
            raise UsageError(
                "the endpoint does not name exactly one model", f"Give --model{listed}.", self.url
            )
        return names[0]

    def _failure(self, error: Exception) -> AbsaError:
        if isinstance(error, openai.APITimeoutError):
            cause, fix = "the endpoint did not answer in time", "Raise --timeout, or lower --concurrency."
        elif isinstance(error, openai.APIConnectionError):
            cause, fix = "can't reach the endpoint", "Check the URL, and that the server is running."
        elif isinstance(error, openai.AuthenticationError | openai.PermissionDeniedError):
            # Its own words are left out: some servers quote a part of the key.
            cause, fix = (
                f"the endpoint refused access ({error.status_code})",
                "Put its key in ABSACLI_API_KEY.",
            )
        elif isinstance(error, openai.APIStatusError):
            said = str(error.body).replace(self._key, "…") if self._key else str(error.body)
            cause, fix = f"the endpoint answered {error.status_code} ({first_line(Exception(said))})", ""
        else:
            cause, fix = (
                "the answer is not a chat completion",
                "Check that the URL is the API's base, as in …/v1.",
            )
        return AbsaError(cause, fix, self.url)


def _key_for(url: str) -> str:
    """OPENAI_API_KEY goes only to the server that it is for."""
    home = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
    theirs = os.environ.get("OPENAI_API_KEY", "") if urlsplit(home)[:2] == urlsplit(url)[:2] else ""
    return (os.environ.get("ABSACLI_API_KEY") or theirs).strip()
