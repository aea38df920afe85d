"""The ledger's records."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from idlecost.lab.apis import Ending, Json
from idlecost.lab.schedule import ArmName, Version
from idlecost.pricing import CATEGORIES

CacheClass = Literal["cold", "write", "read", "unknown"]
CacheStatus = Literal["read", "write", "miss", "no-data"]
# Rejected: turned away before any work. Failed: broke at an unknown point. Interrupted: the run died waiting.
Status = Ending | Literal["rejected", "failed", "interrupted"]


class CacheSettings(Struct, frozen=True):
    mode: Literal["explicit", "implicit", "off"]
    breakpoint: str | None
    key: str | None
    ttl: str | None
    cleared: bool


class Response(Struct, frozen=True, kw_only=True):
    status: Status
    id: str | None = None
    model_snapshot: str | None = None
    output: str = ""
    stop_reason: str | None = None
    usage: Json | None = None
    service_tier: str | None = None
    first_token_seconds: float | None = None
    total_seconds: float | None = None
    queue_seconds: float | None = None
    provider_timing: Json = {}
    http_status: int | None = None
    retry_after_seconds: float | None = None
    error: str | None = None

    @property
    def finished(self) -> bool:
        return self.status not in ("rejected", "failed", "interrupted")


class Price(Struct, frozen=True):
    """The rates that applied, so that a report needs no price book."""

    as_of: str
    rates: dict[str, float]

    def __post_init__(self) -> None:
        if not self.rates.keys() >= set(CATEGORIES):
            raise ValueError("a rate is missing")


class Sent(Struct, frozen=True, kw_only=True, tag_field="record", tag="sent"):
    """On disk before a request leaves, so that a killed run still shows it. With the plan, it fixes the request."""

    step: int
    attempt: int
    simulated: bool
    requested_at: Annotated[datetime, Meta(tz=True)]
    endpoint: str
    nonce: str
    cache_cleared: bool


class Attempt(Struct, frozen=True, kw_only=True, tag_field="record", tag="attempt"):
    step: int
    attempt: int
    arm: ArmName
    case_id: str
    repeat: int
    prompt_version: Version
    simulated: bool
    requested_at: Annotated[datetime, Meta(tz=True)]
    api: str
    endpoint: str
    model: str
    max_output_tokens: int
    settings: dict[str, Json]
    cache: CacheSettings
    nonce: str
    prefix_hash: str
    contract_hashes: dict[str, str]
    body: Json
    response: Response
    output_hash: str
    price: Price | None = None
    # For people who read the ledger. A report works these out again from the raw fields.
    cache_status: CacheStatus = "no-data"
    cache_class: CacheClass = "unknown"
    cost_usd: float | None = None


class Torn(Struct, frozen=True, tag_field="record", tag="torn"):
    """Says that the line above was cut short by a crash."""
