"""One snapshot of the skills and memory."""

from hsi.domain.change import Change, Edit
from hsi.domain.knowledge import STORES, Knowledge, Skill
from hsi.domain.settings import Settings
from hsi.domain.value import digest
from hsi.host.config import read_config
from hsi.host.knowledge.curator import Telemetry
from hsi.host.knowledge.memory import memory_path, provider_name, read_memory
from hsi.host.knowledge.skills import read_skills, skills_mark, with_current_files
from hsi.host.marks import file_mark
from hsi.host.probe import optional
from hsi.host.runtime import hermes_home


def read_knowledge(settings: Settings) -> Knowledge:
    return _with_memory(*read_skills(settings))


def read_for(change: Change, earlier: Knowledge, settings: Settings) -> Knowledge:
    """Fresh in all that bears on the change, for far less than reading a large library again."""
    if any(edit.after is None for edit in change.edits):  # whether something may go can depend on any skill
        return read_knowledge(settings)
    if not change.skills:
        return _with_memory(earlier.skills, earlier.taken_names)
    touched = change.skills
    return _with_memory(*read_skills(settings, (skill for skill in earlier.skills if skill.name not in touched)))


def read_back(edit: Edit, before: Knowledge, settings: Settings) -> Knowledge:
    """Just after that edit was written."""
    if edit.place != "skill":
        return _with_memory(before.skills, before.taken_names)
    old = before.skill(edit.skill)
    if old and (new := with_current_files(old)):
        return _with_memory(tuple(new if skill is old else skill for skill in before.skills), before.taken_names)
    return _with_memory(*read_skills(settings, (skill for skill in before.skills if skill is not old)))


def _with_memory(skills: tuple[Skill, ...], taken_names: tuple[str, ...]) -> Knowledge:
    config = read_config()
    stores = {store: read_memory(store, config) for store in STORES}
    return Knowledge(
        skills=skills,
        taken_names=taken_names,
        memory=stores["memory"].entries,
        user=stores["user"].entries,
        limits={store: memory.limit for store, memory in stores.items()},
        closed={store: memory.closed for store, memory in stores.items() if memory.closed},
        provider=provider_name(config),
        can_adopt=optional("tools.skill_usage.adopt_skill") is not None,
    )


def knowledge_mark() -> str:
    """Changes with the skills, their pins and standing, memory and its limits; not each time a skill is used."""
    home = hermes_home()
    files = [*map(memory_path, STORES), home / "config.yaml"]
    return digest(skills_mark(), Telemetry(home / "skills").mark(), *map(file_mark, files))
