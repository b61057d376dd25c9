"""What model calls cost."""

from hsi.domain.chat import ChatReply
from hsi.domain.value import Value


class Usage(Value):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    tokens_by_role: dict[str, int] = {}
    models: tuple[str, ...] = ()  # those that answered

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            tokens_by_role={
                role: self.tokens_by_role.get(role, 0) + other.tokens_by_role.get(role, 0)
                for role in self.tokens_by_role | other.tokens_by_role
            },
            models=tuple(dict.fromkeys(filter(None, (*self.models, *other.models)))),
        )

    def plus(self, role: str, reply: ChatReply) -> "Usage":
        read, wrote = reply.input_tokens, reply.output_tokens
        return self + Usage(
            calls=1, input_tokens=read, output_tokens=wrote, tokens_by_role={role: read + wrote}, models=(reply.model,)
        )
