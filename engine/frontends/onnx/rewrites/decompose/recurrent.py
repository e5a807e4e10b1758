"""The recurrent layers that IREE lacks, or of which it ignores a part."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import END, Term, require

_DEFAULTS = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}
_PARAMETERS = {"LeakyRelu": 1, "ThresholdedRelu": 1, "Elu": 1, "HardSigmoid": 2}
_Activation = Callable[[Term], Term]


@rule(*_DEFAULTS)
def recurrent_layer(
    op: Builder,
    x: Term,
    weights: Term,
    recurrent: Term,
    bias: Term | None = None,
    lengths: Term | None = None,
    hidden: Term | None = None,
    cell: Term | None = None,
    peepholes: Term | None = None,
    *,
    direction: str = "forward",
    layout: int = 0,
    hidden_size: int = 0,
    **attributes: Any,
) -> Results:
    """RNN, GRU and LSTM become one product for all time steps, and a Scan of their cell."""
    kind, size = op.node.op_type, recurrent.length(2)
    x = x.move_axis(0, 1) if layout else x
    time, batch = x.extents[:2]
    lengths = op.refused_from(time + 1, lengths) if lengths else None
    activations = _activations(op, attributes, recurrent.length(0))
    initial_states = [hidden, cell] if kind == "LSTM" else [hidden]
    runs = []
    for side, backward in enumerate({"forward": [0], "reverse": [1]}.get(direction, [0, 1])):
        r = op.Gather(recurrent, side).transpose([1, 0])
        inputs = x @ op.Gather(weights, side).transpose([1, 0])
        own = op.Gather(bias, side).reshape([2, -1]) if bias else x.like(np.zeros((2, r.length(1))))
        states = [
            op.Gather(given, side, axis=layout) if given else x.like(0).expand([batch, size])
            for given in initial_states
        ]
        live = op.count(time).unsqueeze(1, 2) < (lengths.unsqueeze(1) if lengths else END)
        peep = op.Gather(peepholes, side).reshape([3, size]) if peepholes else None
        step = functools.partial(
            _step,
            kind,
            r,
            op.Gather(own, 1),
            peep,
            activations[side],
            attributes.get("linear_before_reset", 0),
            attributes.get("input_forget", 0),
        )
        sequences = [inputs + op.Gather(own, 0), live]
        shapes = [(s.type, s.shape) for s in states] + [(s.type, s.shape[1:]) for s in sequences]
        runs.append(
            op.several(
                len(states) + 1,
                "Scan",
                *states,
                *sequences,
                body=op.body(shapes, step),
                num_scan_inputs=2,
                scan_input_directions=[backward] * 2,
                scan_output_directions=[backward],
            )
        )
    *finals, outputs = zip(*runs, strict=True)
    if lengths and (hidden or cell):
        # In ONNX Runtime, an empty sequence ends with zeros, and not with its initial states.
        has_steps = (lengths > 0).unsqueeze(1)
        finals = [tuple(has_steps.where(state, 0) for state in final) for final in finals]
    y = op.stack(outputs, 1)
    return y.move_axis(2, 0) if layout else y, *(op.stack(final, layout) for final in finals)


def _step(
    kind: str,
    r: Term,
    bias: Term,
    peepholes: Term | None,
    activations: list[_Activation],
    linear_before_reset: int,
    input_forget: int,
    *arguments: Term,
) -> list[Term]:
    """The new states and the output, from the old states, the projected input and who is live."""
    *states, x, live = arguments
    op, h, size = x.op, states[0], r.length(0)

    def gate(both: Term, index: int) -> Term:
        return both.slice(-1, index * size, (index + 1) * size)

    fed = h @ r + bias
    if kind == "RNN":
        new = [activations[0](x + fed)]
    elif kind == "GRU":
        f, g = activations
        update, reset = (f(gate(x + fed, index)) for index in (0, 1))
        kept = (
            reset * gate(fed, 2)
            if linear_before_reset
            else (reset * h) @ gate(r, 2) + gate(bias, 2)
        )
        new = [(1 - update) * g(gate(x, 2) + kept) + update * h]
    else:
        (f, g, output), total = activations, x + fed

        def opened(index: int, c: Term) -> Term:
            return f(
                gate(total, index) + c * op.Gather(peepholes, index)
                if peepholes
                else gate(total, index)
            )

        admitted = opened(0, states[1])
        remembered = 1 - admitted if input_forget else opened(2, states[1])
        c = remembered * states[1] + admitted * g(gate(total, 3))
        new = [opened(1, c) * output(c), c]
    return [*(live.where(a, b) for a, b in zip(new, states, strict=True)), live.where(new[0], 0)]


def _activations(op: Builder, attributes: dict[str, Any], sides: int) -> list[list[_Activation]]:
    defaults, bound = _DEFAULTS[op.node.op_type], attributes.get("clip")
    given = {name: iter(attributes.get(f"activation_{name}", ())) for name in ("alpha", "beta")}

    def activation(name: str, clipped: bool) -> _Activation:
        require(name in (*_PARAMETERS, "Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"))
        values = {key: next(given[key], None) for key in list(given)[: _PARAMETERS.get(name, 0)]}
        return lambda x: op.make(name, x.clip(-bound, bound) if bound and clipped else x, **values)

    names, count = attributes.get("activations", defaults * sides), len(defaults)
    every = [activation(name, index % count < 2) for index, name in enumerate(names)]
    return [every[side * count : (side + 1) * count] for side in range(sides)]
