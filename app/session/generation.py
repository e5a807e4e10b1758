"""What to generate, the text so far, and how fast each build and the framework have been."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import fmean

from passbench.app.session.observers import Event, Value
from passbench.engine.generation.requests import GenerationRequest, Sampling
from passbench.engine.kernels.kernel_times import KernelTime
from passbench.engine.model.language import Token
from passbench.engine.storage.files import write_csv

_COLUMNS = ("run_by", "context_tokens", "is_first", "ms")
# So many tokens make one point of a plot.
_TOKENS_A_POINT = 8

Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Runner:
    """An event: the Tokens that follow are from this one. `identity` tells two builds apart."""

    title: str
    identity: object
    shows_text: bool = False


@dataclass
class Speed:
    """A runner's tokens, with a list for each prompt."""

    identity: object
    runs: list[list[Token]] = field(default_factory=list)

    def first_tokens(self) -> Points:
        """The length of each prompt, and its milliseconds."""
        return sorted((run[0].context, 1000 * run[0].seconds) for run in self.runs)

    def rates(self) -> Points:
        """Contexts, and tokens a second."""
        size = _TOKENS_A_POINT
        parts = (run[n : n + size] for run in self.runs for n in range(1, len(run), size))
        return sorted((part[-1].context, _rate_of(part)) for part in parts)

    def summary(self) -> str:
        """Of the last prompt."""
        first, *later = self.runs[-1]
        rate = f", then {_rate_of(later):,.1f} tokens a second" if later else ""
        return f"first token in {1000 * first.seconds:,.0f} ms{rate}"


def _rate_of(tokens: list[Token]) -> float:
    return 1 / fmean(token.seconds for token in tokens)


class TextGeneration:
    """`speeds` are by title, and `kernels` by the module's function."""

    def __init__(self) -> None:
        self.prompt, self.tokens, self.temperature = Value(""), Value(96), Value(0.0)
        self.chat, self.with_framework = Value(True), Value(True)
        self.text, self.status = Value(""), Value("")
        self.speeds: dict[str, Speed] = {}
        self.kernels: Value[dict[str, list[KernelTime]]] = Value({})
        self.changed: Event[()] = Event()
        self._runner, self._latest, self._seed = Runner("", None), list[str](), 0

    def next_request(self) -> GenerationRequest:
        """Each sampled text differs from the last."""
        self._seed += 1
        sampling = Sampling(self.temperature.value, seed=self._seed)
        return GenerationRequest(self.prompt.value, self.tokens.value, sampling, self.chat.value)

    def begin(self) -> None:
        self._latest = []

    def take(self, events: Iterable[object]) -> None:
        text = self.text.value
        for event in events:
            if isinstance(event, Runner):
                self._runner = event
            elif isinstance(event, Token):
                self._add(event)
                if self._runner.shows_text:
                    text = event.text if event.is_first else text + event.text
        self.text.set(text)
        if self._latest:
            self.status.set("   ".join(f"{t}: {self.speeds[t].summary()}." for t in self._latest))
            self.changed.emit()

    def _add(self, token: Token) -> None:
        title, identity = self._runner.title, self._runner.identity
        if title not in self.speeds or self.speeds[title].identity != identity:
            self.speeds[title] = Speed(identity)
        if title not in self._latest:
            self._latest.append(title)
        if token.is_first:
            self.speeds[title].runs.append([])
        self.speeds[title].runs[-1].append(token)

    @property
    def has_data(self) -> bool:
        return bool(self.speeds)

    def data_writer(self) -> Callable[[Path], None]:
        rows = [
            (title, token.context, token.is_first, 1000 * token.seconds)
            for title, speed in self.speeds.items()
            for run in speed.runs
            for token in run
        ]
        return partial(write_csv, header=_COLUMNS, rows=rows)
