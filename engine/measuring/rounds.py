"""Measures contenders in turns, so that a machine's changing speed hits them all alike."""

import itertools
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing

from passbench.engine.errors import InputError, ModelError
from passbench.engine.jobs.control import Control, Note
from passbench.engine.jobs.quiet import measuring
from passbench.engine.measuring.contenders import Contender, LoadedContender
from passbench.engine.measuring.figures import Measurement
from passbench.engine.measuring.samples import Entered, Round

# Turns are short where they are compared, as the machine then changes less between them.
_ROUND_SECONDS = 0.4
_SHORTEST_TURN = 0.1
# With fewer rounds, the confidence interval is too wide to be of use.
_FEWEST_ROUNDS = 3


def measure(
    contenders: Sequence[Contender], seconds: float, control: Control, rest: float = 0.0
) -> Measurement:
    """Run for about `seconds`. The listener gets an Entered, then each Round.

    Nothing is timed for `rest` seconds after a round, which leaves the machine to a plot.
    """
    with ExitStack() as stack:
        loaded = []
        for contender in contenders:
            try:
                with measuring(control):
                    ready = LoadedContender(contender, control)
                    loaded.append(stack.enter_context(closing(ready)))
            except (InputError, ModelError) as error:
                if not contender.optional:
                    raise
                control.emit(Note(f"The measurement goes on without {error}"))
        turn_seconds = max(_ROUND_SECONDS / len(loaded), _SHORTEST_TURN)
        fewest = _FEWEST_ROUNDS if len(loaded) > 1 else 1
        return measure_until(
            loaded,
            lambda m: m.rounds >= fewest and m.seconds >= seconds,
            control,
            turn_seconds,
            rest,
        )


def measure_until(
    loaded: Sequence[LoadedContender],
    is_over: Callable[[Measurement], bool],
    control: Control,
    turn_seconds: float,
    rest: float = 0.0,
) -> Measurement:
    """Give each contender a turn, round after round, until the measurement so far `is_over`."""
    entered = Entered(tuple(e.title for e in loaded), tuple(e.warm_up for e in loaded))
    control.emit(entered)
    result = Measurement(entered)
    with closing(_rounds(loaded, control, turn_seconds, rest)) as rounds:
        for each in rounds:
            control.emit(each)
            result.add(each)
            if is_over(result):
                break
    return result


def _rounds(
    loaded: Sequence[LoadedContender], control: Control, turn_seconds: float, rest: float
) -> Generator[Round, None, None]:
    """The clock stands still in a pause, and compiles may then go on."""
    clock = 0.0
    with ExitStack() as quiet:
        quiet.enter_context(measuring(control))
        for number in itertools.count():
            if control.paused:
                quiet.close()
                control.wait_while_paused()
                quiet.enter_context(measuring(control))
            began, taken = time.monotonic(), {}
            for place in range(len(loaded)):
                index = (place + number) % len(loaded)
                start = clock + time.monotonic() - began
                taken[index] = start, loaded[index].take_turn(turn_seconds)
            starts, turns = zip(*(taken[index] for index in sorted(taken)), strict=True)
            yield Round(starts, turns)
            time.sleep(rest)
            clock += time.monotonic() - began
