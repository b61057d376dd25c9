"""The kernels: one typed signature a role. They ship with the code and are sent on every call.

Each holds its role's whole vocabulary. A call narrows it to the fields and values that are legal for that target.
Changing a kernel voids every calibration made under the old one.
"""

import json

import dspy

from hsi.domain.roles import Role
from hsi.domain.value import digest
from hsi.signatures.editor import WriteChange
from hsi.signatures.evaluator import JudgeChange
from hsi.signatures.memory_gap_extractor import FindMemoryGaps
from hsi.signatures.planner import PlanChange
from hsi.signatures.target_resolver import ResolveTarget

KERNELS: dict[Role, type[dspy.Signature]] = {
    "target_resolver": ResolveTarget,
    "memory_gap_extractor": FindMemoryGaps,
    "planner": PlanChange,
    "editor": WriteChange,
    "evaluator": JudgeChange,
}


def kernel_hash() -> str:
    return digest(*(json.dumps([kernel.instructions, list(kernel.fields)]) for kernel in KERNELS.values()))
