"""The active overlay of each role.

`active-prompts.json` is the set in force, replaced in one step. `overlays/<role>.md` is a copy for the user to read
and edit: one that differs from what we wrote there is used instead.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from hsi.domain.errors import HsiError
from hsi.domain.overlay import overlay_hash, overlay_problem, tidy
from hsi.domain.roles import ROLES, Role
from hsi.domain.value import Value
from hsi.resources import data_path
from hsi.store.files import Stored, load, runtime_dir, save, write_text

Source = Literal["seed", "calibrated", "edited"]


class PromptInfo(Value):
    source: Source
    hash: str


class Overlay(PromptInfo):
    text: str
    replaced: str = ""  # the hash of the copy that this set found on disk, which is therefore no later edit


class ActiveSet(Stored):
    roles: dict[Role, Overlay]
    kernel_hash: str = ""  # under which the calibrated ones were measured


class Overlays(Value):
    roles: dict[Role, Overlay]
    kernel_hash: str = ""
    problems: tuple[str, ...] = ()

    @property
    def texts(self) -> dict[Role, str]:
        return {role: overlay.text for role, overlay in self.roles.items()}

    @property
    def prompts(self) -> dict[Role, PromptInfo]:
        return {role: PromptInfo(source=overlay.source, hash=overlay.hash) for role, overlay in self.roles.items()}

    @classmethod
    def of(cls, texts: Mapping[Role, str]) -> "Overlays":
        """Those of a program that the user made."""
        seeds = seed_overlays()
        sources: dict[Role, Source] = {role: "seed" if tidy(texts[role]) == seeds[role] else "edited" for role in texts}
        return cls(roles={role: _overlay(text, sources[role]) for role, text in texts.items()})

    def under(self, kernel_hash: str) -> "Overlays":
        """Without the calibrated overlays, if they were measured under other kernels."""
        void = [role for role, overlay in self.roles.items() if overlay.source == "calibrated"]
        if not void or self.kernel_hash == kernel_hash:
            return self
        problem = "the calibrated overlays were made for other kernels, so the seeds are used; run `calibrate`"
        seeds = {role: _overlay(seed_overlays()[role], "seed") for role in void}
        return Overlays(roles=self.roles | seeds, problems=(*self.problems, problem))


def seed_overlays() -> dict[Role, str]:
    return {role: tidy((data_path("overlays") / f"{role}.md").read_text("utf-8")) for role in ROLES}


def _overlay(text: str, source: Source, replaced: str = "") -> Overlay:
    return Overlay(text=tidy(text), source=source, hash=overlay_hash(text), replaced=replaced)


def active_path(home: Path) -> Path:
    return runtime_dir(home) / "evaluator" / "active-prompts.json"


def copy_path(home: Path, role: Role) -> Path:
    return runtime_dir(home) / "evaluator" / "overlays" / f"{role}.md"


def read_overlays(home: Path) -> Overlays:
    """Never fails: what is damaged gives way to the seed, and is named in `problems`."""
    roles = {role: _overlay(text, "seed") for role, text in seed_overlays().items()}
    try:
        active = load(active_path(home), ActiveSet) or ActiveSet(roles={})
    except (HsiError, OSError):
        problem = f"{active_path(home)} is damaged, so the seed overlays are used; `setup` starts it afresh"
        return Overlays(roles=roles, problems=(problem,))
    problems = []
    for role in ROLES:
        overlay = active.roles.get(role, roles[role])
        known = (overlay.hash, overlay.replaced)
        if overlay_hash(overlay.text) != overlay.hash:
            overlay = _overlay(overlay.text, "edited")
        try:
            copy = _read_copy(home, role)
        except (OSError, UnicodeDecodeError) as error:
            problems.append(f"{copy_path(home, role)} cannot be read as UTF-8 and is ignored: {error}")
            copy = None
        if copy is not None and overlay_hash(copy) not in known:
            overlay = _overlay(copy, "edited")
        if refusal := overlay_problem(overlay.text):
            problems.append(f"the {role} overlay {refusal}, so its seed is used")
        else:
            roles[role] = overlay
    return Overlays(roles=roles, kernel_hash=active.kernel_hash, problems=tuple(problems))


def _read_copy(home: Path, role: Role) -> str | None:
    path = copy_path(home, role)
    return path.read_text("utf-8-sig") if path.exists() else None


def activate(
    home: Path, texts: Mapping[Role, str], source: Source | Mapping[Role, Source], kernel_hash: str = ""
) -> None:
    """Puts these overlays in force, all at once. A copy that they supersede is kept beside it as `.md.bak`."""
    current = read_overlays(home)
    try:
        stored = load(active_path(home), ActiveSet) or ActiveSet(roles={})
    except HsiError:
        active_path(home).replace(active_path(home).with_suffix(".json.damaged"))
        stored = ActiveSet(roles={})
    roles = dict(stored.roles)
    for role, text in texts.items():
        copy = _read_copy(home, role)
        if copy is not None and (role not in stored.roles or current.roles[role].source == "edited"):
            write_text(copy_path(home, role).with_suffix(".md.bak"), copy)
        whose = source if isinstance(source, str) else source[role]
        roles[role] = _overlay(text, whose, replaced="" if copy is None else overlay_hash(copy))
    active = ActiveSet(roles=roles, kernel_hash=kernel_hash or stored.kernel_hash)
    save(active_path(home), active)
    for role in texts:
        write_text(copy_path(home, role), roles[role].text + "\n")
        roles[role] = roles[role].model_copy(update={"replaced": ""})
    save(active_path(home), active.model_copy(update={"roles": roles}))


def outdated_seeds(home: Path) -> list[Role]:
    """Roles that nobody has edited or calibrated, and whose copy is missing or from an earlier release."""
    current, seeds = read_overlays(home), seed_overlays()
    try:
        stored = (load(active_path(home), ActiveSet) or ActiveSet(roles={})).roles
    except HsiError:
        return list(ROLES)
    return [
        role
        for role, overlay in current.roles.items()
        if overlay.source == "seed"
        and not any(role in problem for problem in current.problems)  # a refused edit is still the user's
        and (role not in stored or overlay.text != seeds[role] or not copy_path(home, role).exists())
    ]
