"""Reading a trace."""


def result_of(trace, step):
    """For a step in a loop, that of its first round."""
    return next(result for result in trace.results if result.step == step)
