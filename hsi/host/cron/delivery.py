"""Where Hermes's cron sends a job's output."""

from hsi.domain.errors import HsiError, UsageError
from hsi.host.probe import optional, required
from hsi.host.runtime import load_credentials

LOCAL = "local"  # nowhere


def checked_target(typed: str) -> str:
    """Hermes takes any text as a target, and would fail only in the morning."""
    platform, colon, chat = (part.strip() for part in typed.partition(":"))
    target = f"{platform.lower()}{colon}{chat}"
    if target == LOCAL:
        return target
    load_credentials()  # home channels are kept beside the keys
    is_platform = optional("cron.scheduler._is_known_delivery_platform") or bool
    # The digest quotes private chats, so it goes to one chat that the user names: no list, `all` or `origin`.
    if "," in target or target in ("all", "origin") or (colon and not chat) or not is_platform(platform):
        raise UsageError(f"--deliver takes one chat, such as telegram or telegram:CHAT_ID, or local; not {typed!r}")
    resolve = optional("cron.scheduler._resolve_delivery_targets")
    if resolve and not resolve({"deliver": target}):
        raise UsageError(f"{target} has no home channel; type /sethome in your own chat, or give {target}:CHAT_ID")
    return target


def deliver_to(job_id: str, target: str) -> None:
    update = required("cron.jobs.update_job")
    try:
        update(job_id, {"deliver": target})
    except Exception as error:
        raise HsiError(f"Hermes did not change where the job {job_id} delivers: {error}") from error
