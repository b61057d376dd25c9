"""What a role is shown of the evidence: short labelled texts."""

from hsi.domain.decision import Fact
from hsi.domain.evidence import Evidence, Said
from hsi.domain.text import sentences, shorten, terms


def brief(evidence: Evidence, fact: Fact | None = None) -> dict[str, str]:
    if evidence.note and evidence.other:
        return {"earlier note": evidence.other.text, "later note": evidence.note.text}
    if evidence.note:
        return {"stored note": evidence.note.text}
    if fact:
        return {"user said": fact.text}
    seen = f"in {len(evidence.chats)} chats" if len(evidence.chats) > 1 else ""
    if failure := evidence.failure:
        worked = "worked after running" if failure.prerequisite else "then this worked"
        shown = {"request": shorten(failure.request, 200), "failed": failure.command, "error": failure.error}
        return {**shown, worked: failure.recovery, "seen": seen, "found": evidence.detail}
    return {
        "user said": " ".join(said.text for said in evidence.said),
        "steps that worked": "; ".join(evidence.worked) if evidence.kind == "workflow" else "",
        "seen": seen,
        "found": evidence.detail,
    }


def later_words(evidence: Evidence, fact: Fact) -> list[Said]:
    """What the user went on to say: in that chat, and on the same subject in any other."""
    position = next(
        (i for i, said in enumerate(evidence.said) if sentences(fact.text)[0] in said.text), len(evidence.said)
    )
    following = evidence.said[position + 1 :]
    subject = terms(fact.text)
    return [*following[:1], *(said for said in (*following[1:], *evidence.later) if subject & terms(said.text))][-3:]
