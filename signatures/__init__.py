"""The kernels: one typed signature for each job of a role. They ship with the code and are sent on every call.

Changing a kernel voids every calibration made under the old one.
"""

import json

import dspy

from hsi.domain.roles import Role
from hsi.domain.value import digest
from hsi.signatures.editor import CompactStore, DescribeSkill, DraftSkill, PatchSkill, WriteEntry
from hsi.signatures.evaluator import JudgeChange
from hsi.signatures.memory_gap_extractor import FindLessons, ReviewEntries
from hsi.signatures.planner import PlanChange
from hsi.signatures.target_resolver import ResolveTarget

# By role, and by the name of the predictor. Saved programs know each role's first one as `predict`.
KERNELS: dict[Role, dict[str, type[dspy.Signature]]] = {
    "target_resolver": {"predict": ResolveTarget},
    "memory_gap_extractor": {"predict": FindLessons, "review": ReviewEntries},
    "planner": {"predict": PlanChange},
    "editor": {
        "predict": WriteEntry,
        "patch": PatchSkill,
        "draft": DraftSkill,
        "describe": DescribeSkill,
        "compact": CompactStore,
    },
    "evaluator": {"predict": JudgeChange},
}


def kernel_hash() -> str:
    kernels = (kernel for jobs in KERNELS.values() for kernel in jobs.values())
    return digest(*(json.dumps([kernel.instructions, list(kernel.fields)]) for kernel in kernels))
