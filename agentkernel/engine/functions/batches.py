"""`ctx.parallel`: a list of operations as one program, whose model calls make a batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from agentkernel.core.step import Step
from agentkernel.engine.functions.operation import Operation, with_each
from agentkernel.engine.functions.run import FunctionRun
from agentkernel.engine.parallel import Batch
from agentkernel.engine.step_request import Program, StepRequest

MAX_CONCURRENCY = 32
MAX_CONCURRENCY_ON_A_BUDGET = 8
"""Each call that is under way can pass a budget by its reply."""


def in_parallel(run: FunctionRun, operations: Sequence[Operation[Any]]) -> Program[list[Any]]:
    flat = list(_flattened(operations))
    jobs = {position: each.job(position) for position, each in enumerate(flat) if each.job}
    has_budget = run.state.budget.tokens is not None or run.state.budget.dollars is not None
    batch = Batch(list(jobs.values()), MAX_CONCURRENCY_ON_A_BUDGET if has_budget else MAX_CONCURRENCY)

    def alone(make: Callable[[], Step]) -> Step:
        run.parallel.join(batch)
        return make()

    def in_batch(position: int, request: StepRequest) -> StepRequest:
        job = jobs.get(position)
        make = partial(run.parallel.step, batch, job) if job else partial(alone, request.make)
        return replace(request, make=make, has_next=request.has_next or position < len(flat) - 1)

    results = []
    for position, operation in enumerate(flat):
        results.append((yield from with_each(operation.program(), partial(in_batch, position))))
    return _nested_like(operations, iter(results))


def _flattened(operations: Sequence[Operation[Any]]) -> Iterator[Operation[Any]]:
    for each in operations:
        yield from [each] if each.parts is None else _flattened(each.parts)


def _nested_like(operations: Sequence[Operation[Any]], results: Iterator[Any]) -> list[Any]:
    return [next(results) if each.parts is None else _nested_like(each.parts, results) for each in operations]
