"""One snapshot of the skills and memory."""

from hsi.domain.knowledge import STORES, Knowledge
from hsi.domain.settings import Settings
from hsi.domain.value import digest
from hsi.host.config import read_config
from hsi.host.knowledge.curator import Telemetry
from hsi.host.knowledge.memory import memory_path, provider_name, read_memory
from hsi.host.knowledge.skills import read_skills, skills_mark
from hsi.host.marks import file_mark
from hsi.host.probe import optional
from hsi.host.runtime import hermes_home


def read_knowledge(settings: Settings) -> Knowledge:
    config = read_config()
    skills, taken_names = read_skills(settings)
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
