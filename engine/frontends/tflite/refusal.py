"""The failure of the converter to TOSA, and the layers that it is about."""

from passbench.engine.errors import InputError

_LONGEST_CAUSE = 600


class Refusal(Exception):
    """`causes` are by the name of a tensor. There may be none, and only a `reason`."""

    def __init__(self, reason: str, causes: dict[str, str]) -> None:
        super().__init__(reason)
        self.reason = reason
        self.causes = causes

    def blaming(self, tensor: str, op: str) -> "Refusal":
        cause = f"{op} is refused: {self.causes.get(tensor, self.reason)}"
        return Refusal(self.reason, self.causes | {tensor: cause})

    def error_for(self, file_name: str) -> InputError:
        named = "; ".join(f"at '{tensor}', {cause}" for tensor, cause in self.causes.items())
        cause = (named or self.reason)[:_LONGEST_CAUSE]
        return InputError(f"{file_name} is damaged, or does not convert to TOSA: {cause}")
