"""`improve --from-run`: applies what a dry run previewed. No model, and no DSPy."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hsi.apply.writer import Writer
from hsi.commands.results import ImproveArtifact
from hsi.domain.decision import Proposal, archives_in
from hsi.domain.errors import UsageError
from hsi.domain.feedback import Feedback, item_id
from hsi.domain.settings import Budget
from hsi.store.files import first_problem


def read_preview(path: Path) -> ImproveArtifact:
    try:
        preview = ImproveArtifact.model_validate_json(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise UsageError(f"{path} is not the artifact of an improve run ({first_problem(error)})") from error
    if not preview.dry_run:
        raise UsageError(f"{path} is from a real run; --from-run takes the artifact of `improve --dry-run`")
    if preview.action_summary.get("apply") and not preview.proposals:  # the --json output was saved instead
        raise UsageError(f"{path} is only a summary; use the file that its artifact_path names")
    return preview


def without_answered(preview: ImproveArtifact, feedback: Sequence[Feedback]) -> ImproveArtifact:
    """What the user has accepted, rejected or kept one by one is done with."""
    items, lessons = {one.item for one in feedback}, {one.lesson.id for one in feedback if one.lesson}
    waiting = tuple(lesson for lesson in preview.found.waiting if lesson.id not in lessons)
    proposals = tuple(proposal for proposal in preview.proposals if item_id(proposal) not in items)
    found = preview.found.model_copy(update={"waiting": waiting})
    return preview.model_copy(update={"proposals": proposals, "found": found})


def apply_preview(preview: ImproveArtifact, writer: Writer, budget: Budget) -> Iterator[Proposal]:
    done: list[Proposal] = []
    for proposal in preview.proposals:
        if proposal.bucket != "apply" or not proposal.change:
            continue
        if archives_in([*done, proposal]) > budget.archives:
            done.append(proposal.ended("defer", f"at most {budget.archives} archives a run", undecided=True))
        else:
            done.append(writer.apply(proposal, proposal.change, preview.usage.models))
        yield done[-1]
