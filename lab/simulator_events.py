"""A simulated answer as the stream events of each API, with the fields that the lab reads."""

from collections.abc import Callable
from typing import NamedTuple

from idlecost.lab.apis import Ending, Json
from idlecost.lab.contract import ApiName


class Answer(NamedTuple):
    id: str
    model: str
    text: str
    ending: Ending
    has_usage: bool
    input: int
    read: int
    write: int | None
    long_write: int
    output: int

    @property
    def pieces(self) -> tuple[str, str]:
        middle = (len(self.text) + 1) // 2
        return self.text[:middle], self.text[middle:]

    def with_usage(self, event: Json, usage: Json) -> Json:
        return event | {"usage": usage} if self.has_usage else event


def _anthropic(answer: Answer) -> list[Json]:
    written = answer.write or 0
    usage = {
        "input_tokens": answer.input - answer.read - written,
        "cache_read_input_tokens": answer.read,
        "cache_creation_input_tokens": answer.write,
        "cache_creation": {
            "ephemeral_5m_input_tokens": written - answer.long_write,
            "ephemeral_1h_input_tokens": answer.long_write,
        },
        "output_tokens": 1,
    }
    stop = {"complete": "end_turn", "refusal": "refusal", "incomplete": "max_tokens"}[answer.ending]
    return [
        {"type": "message_start", "message": answer.with_usage({"id": answer.id, "model": answer.model}, usage)},
        *({"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}} for text in answer.pieces),
        answer.with_usage(
            {"type": "message_delta", "delta": {"stop_reason": stop}},
            {"input_tokens": None, "output_tokens": answer.output},
        ),
        {"type": "message_stop"},
    ]


def _cache_details(answer: Answer) -> Json:
    return {"cached_tokens": answer.read} | ({} if answer.write is None else {"cache_write_tokens": answer.write})


def _responses(answer: Answer) -> list[Json]:
    split = {"ttl_30m_tokens": (answer.write or 0) - answer.long_write, "ttl_12h_tokens": answer.long_write}
    details = _cache_details(answer) | {"cache_write_tokens_details": split}
    usage = {"input_tokens": answer.input, "input_tokens_details": details, "output_tokens": answer.output}
    response: Json = {"id": answer.id, "model": answer.model, "service_tier": "default"}
    delta = "response.refusal.delta" if answer.ending == "refusal" else "response.output_text.delta"
    cut_short = answer.ending == "incomplete"
    last = response | {"incomplete_details": {"reason": "max_output_tokens"} if cut_short else None}
    return [
        {"type": "response.created", "response": response},
        *({"type": delta, "delta": text} for text in answer.pieces),
        {"type": f"response.{'incomplete' if cut_short else 'completed'}", "response": answer.with_usage(last, usage)},
    ]


def _chat(answer: Answer) -> list[Json]:
    def chunk(delta: Json, finish_reason: str | None = None) -> Json:
        return {"id": answer.id, "model": answer.model, "choices": [{"delta": delta, "finish_reason": finish_reason}]}

    details = _cache_details(answer)
    usage = {"prompt_tokens": answer.input, "prompt_tokens_details": details, "completion_tokens": answer.output}
    return [
        chunk({"role": "assistant"}),
        *(chunk({"refusal" if answer.ending == "refusal" else "content": text}) for text in answer.pieces),
        chunk({}, "length" if answer.ending == "incomplete" else "stop"),
        answer.with_usage(chunk({}) | {"choices": []}, usage),
    ]


EVENTS: dict[ApiName, Callable[[Answer], list[Json]]] = {
    "anthropic": _anthropic,
    "openai-responses": _responses,
    "openai-chat": _chat,
}
