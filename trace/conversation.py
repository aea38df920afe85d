"""Turns a log's stream of inputs and outputs into calls, the same way for every agent."""

from typing import NamedTuple

from idlecost.trace.sighting import Sighting, Trigger


class _Input(NamedTuple):
    trigger: Trigger
    at: float | None
    typed_by_person: bool
    tool: str | None


class Conversation:
    """One chain of calls that share a cache."""

    def __init__(self, session_id: str, parent_session_id: str | None = None, *, is_subagent: bool = False) -> None:
        self.session_id = session_id
        self.parent_session_id = parent_session_id
        self.is_subagent = is_subagent
        self.folder: str | None = None
        self.latest: Sighting | None = None
        self._inputs: list[_Input] = []
        self._compacted = False
        self._before_latest: tuple[Sighting | None, list[_Input]] = (None, [])

    def user_message(self, at: float | None, *, typed_by_person: bool) -> None:
        self._inputs.append(_Input("user_message", at, typed_by_person and not self.is_subagent, None))

    def tool_result(self, at: float | None, tool: str | None) -> None:
        self._inputs.append(_Input("tool_result", at, False, tool))
        if self.latest:
            extend(self.latest, at)

    def compaction(self) -> None:
        self._compacted = True

    def has_moved_on_from(self, call: Sighting) -> bool:
        return call is not self.latest or bool(self._inputs)

    def aside(self, at: float | None) -> Sighting:
        """A call that takes no part in the chain."""
        return Sighting(
            self.session_id,
            self.parent_session_id,
            self.is_subagent,
            self.folder,
            "side",
            first_event_at=at,
            requested_at=at,
            occurred_at=at,
            last_event_at=at,
        )

    def begin_call(self, at: float | None) -> Sighting:
        """The call whose first output came at `at`. It answers every input since the call before."""
        call, inputs = self.aside(at), self._inputs
        call.role, call.compacted = "call", self._compacted
        if inputs:
            call.trigger, call.awaited_tool = inputs[0].trigger, inputs[-1].tool
            call.typed_by_person = any(item.typed_by_person for item in inputs)
            if times := [item.at for item in inputs if item.at is not None]:
                call.first_event_at, call.requested_at = times[0], times[-1]
                extend(call, max(times))
        if self.latest:
            call.previous_call_id = self.latest.call_id
        self._before_latest = (self.latest, inputs)
        self.latest, self._inputs, self._compacted = call, [], False
        return call

    def withdraw_latest(self) -> None:
        """Take the latest call out of the chain, so that its inputs go to the next one."""
        if self.latest:
            self._compacted |= self.latest.compacted
            self.latest, inputs = self._before_latest
            self._inputs = inputs + self._inputs


def extend(call: Sighting, at: float | None) -> None:
    """Note that the call was still active at this time."""
    if at is not None and (call.last_event_at is None or at > call.last_event_at):
        call.last_event_at = at
