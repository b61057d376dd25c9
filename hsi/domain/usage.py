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

    def plus(self, role: str, reply: ChatReply) -> "Usage":
        spent = self.tokens_by_role.get(role, 0) + reply.input_tokens + reply.output_tokens
        return Usage(
            calls=self.calls + 1,
            input_tokens=self.input_tokens + reply.input_tokens,
            output_tokens=self.output_tokens + reply.output_tokens,
            tokens_by_role={**self.tokens_by_role, role: spent},
            models=tuple(dict.fromkeys(filter(None, (*self.models, reply.model)))),
        )
