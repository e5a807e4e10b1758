"""The sizes of a dynamic axis for which a model was exported."""

from dataclasses import dataclass

# How the option of a step starts that gives one. `ARGUMENT:AXIS` follows.
RANGE_OPTION = "range:"


@dataclass(frozen=True)
class SizeRange:
    """From `least` to `most`, or with no end, in steps of `step`."""

    least: int = 0
    most: int | None = None
    step: int = 1

    def nearest(self, size: int) -> int:
        """The first one from `size` on, or else the last."""
        size = max(size, self.least)
        size += (self.least - size) % self.step
        return size if self.most is None else min(size, self.most)

    def __str__(self) -> str:
        ends = f"{self.least} or more" if self.most is None else f"{self.least} to {self.most}"
        return ends if self.step == 1 else f"{ends}, in steps of {self.step}"

    def as_option(self) -> str:
        return f"{self.least}:{'' if self.most is None else self.most}:{self.step}"

    @staticmethod
    def from_option(text: str) -> "SizeRange":
        least, most, step = text.split(":")
        return SizeRange(int(least), int(most) if most else None, int(step))
