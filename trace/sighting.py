"""What a reader reports: each billed call as one file shows it."""

from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec

MAX_COUNT = 10**12
Count = Annotated[int, msgspec.Meta(ge=0, lt=MAX_COUNT)] | None
Trigger = Literal["user_message", "tool_result", "other"]
_YEAR_3000 = 32_503_680_000


class Sighting(msgspec.Struct, gc=False, omit_defaults=True):
    """One call, seen once. The store merges the sightings of all files into rounds. Times are Unix seconds."""

    session_id: str
    parent_session_id: str | None = None
    is_subagent: bool = False
    project_folder: str | None = None
    # "side" is billed but outside the conversation's cache. "summary" is only reported, never counted.
    role: Literal["call", "side", "summary"] = "call"

    # Equal in every file that holds this call, and unchanged when the file grows.
    call_id: str = ""
    # Where `call_id` holds only within a session: what a copy in another session shares with it.
    copy_id: str | None = None
    previous_call_id: str | None = None
    round_id: str | None = None
    # For forks that replay their parent: what the replay shares with the original, and whether it came in a burst.
    replay_id: str | None = None
    in_opening_burst: bool = False

    model: str | None = None
    service_tier: str | None = None
    inference_geo: str | None = None
    prefix_tokens: int = 0
    newly_append_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int | None = None
    output_tokens: int = 0
    reasoning_output_tokens: int | None = None
    web_searches: int = 0
    # Only where it is not the sum of prefix and append.
    context_tokens: int | None = None

    trigger: Trigger = "other"
    typed_by_person: bool = False
    awaited_tool: str | None = None
    compacted: bool = False
    miss_reason: str | None = None
    first_event_at: float | None = None
    requested_at: float | None = None
    occurred_at: float | None = None
    last_event_at: float | None = None

    # Filled in once the file is read.
    provider: str = ""
    position: int = 0
    ordered_at: float | None = None
    source_lines: int = 0


def seconds(timestamp: str | float | None) -> float | None:
    """An ISO 8601 time (UTC unless it says otherwise) or Unix time. Anything else is unknown."""
    if isinstance(timestamp, str):
        try:
            moment = datetime.fromisoformat(timestamp)
        except ValueError:
            respelled = timestamp.strip().upper().replace("/", "-").replace(" UTC", "Z")
            return None if respelled == timestamp else seconds(respelled)
        unix = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    elif timestamp is None:
        return None
    else:
        unix = timestamp / 1000 if timestamp > _YEAR_3000 else timestamp
    return unix if 0 <= unix < _YEAR_3000 else None
