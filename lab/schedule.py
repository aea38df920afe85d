"""The five arms, and the order of their requests."""

import random
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

ArmName = Literal["A", "B", "C", "D", "E"]
Version = Literal["v1", "v2"]


class Arm(NamedTuple):
    version: Version
    role: Literal["baseline", "write", "read"]


ARMS: dict[ArmName, Arm] = {
    "A": Arm("v1", "baseline"),
    "B": Arm("v1", "write"),
    "C": Arm("v1", "read"),
    "D": Arm("v2", "write"),
    "E": Arm("v2", "read"),
}
_WRITE_AND_READ: tuple[tuple[ArmName, ArmName], ...] = (("B", "C"), ("D", "E"))


class Step(Struct, frozen=True):
    """One planned request. A read's write is the step before it."""

    arm: ArmName
    case_id: str
    repeat: int


def draw_schedule(case_ids: Sequence[str], repeats: int, seed: int) -> list[Step]:
    """Each repeat runs every case once in every arm, shuffled, with each read directly after its write."""
    chance = random.Random(seed)
    steps: list[Step] = []
    for repeat in range(1, repeats + 1):
        units = [[Step("A", case_id, repeat)] for case_id in case_ids]
        for write, read in _WRITE_AND_READ:
            order = chance.sample(case_ids, len(case_ids))
            # A read asks another case than its write did, so all that it can reuse is the prefix.
            units += [[Step(write, order[at - 1], repeat), Step(read, order[at], repeat)] for at in range(len(order))]
        chance.shuffle(units)
        steps += [step for unit in units for step in unit]
    return steps
