"""Computing each convolution of a program once.

The two players of a game have losses of their own, which repeat each other's forward passes. XLA
merges repeated work, but not across the fences of a CPU convolution.
"""

import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal, jaxpr_as_fun

from jaxcv.nn.conv import conv_p

CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr"}


def sharing_convolutions(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function of arrays, in which a repeated convolution reuses the first's result."""

    def shared(*arguments: Any) -> Any:
        program, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
        jaxpr, numbers = program.jaxpr, _Numbering().of(program.jaxpr)
        first: dict[Hashable, Any] = {}
        twins: dict[Any, Any] = {}

        def renamed(variables: Sequence[Any]) -> list[Any]:
            return [
                each if isinstance(each, Literal) else twins.get(each, each) for each in variables
            ]

        equations = []
        for equation in jaxpr.eqns:
            if equation.primitive is conv_p:
                (output,) = equation.outvars
                if first.setdefault(numbers[output], output) is not output:
                    twins[output] = first[numbers[output]]
                    continue
            equations.append(equation.replace(invars=renamed(equation.invars)))
        shorter = program.replace(
            jaxpr=jaxpr.replace(eqns=equations, outvars=renamed(jaxpr.outvars))
        )
        outputs = jaxpr_as_fun(shorter)(*jax.tree.leaves(arguments))
        return jax.tree.unflatten(jax.tree.structure(shapes), outputs)

    return shared


class _Numbering:
    """Two variables get one number if the same operations make them from the same inputs."""

    def __init__(self) -> None:
        self._known: dict[Hashable, int] = {}
        self._fresh = itertools.count()

    def of(self, jaxpr: Any, inputs: Sequence[Hashable] = ()) -> dict[Any, Hashable]:
        numbers: dict[Any, Hashable] = dict(zip(jaxpr.invars, inputs, strict=False))
        for equation in jaxpr.eqns:
            operands = tuple(self._read(numbers, each) for each in equation.invars)
            if name := CALLS.get(equation.primitive.name):
                inner = equation.params[name].jaxpr
                inside = self.of(inner, operands)
                results = [self._read(inside, each) for each in inner.outvars]
            else:
                key = equation.primitive, tuple(equation.params.items()), operands
                number = next(self._fresh)
                if not equation.effects:
                    number = self._known.setdefault(key, number)
                results = [(number, place) for place in range(len(equation.outvars))]
            numbers.update(zip(equation.outvars, results, strict=True))
        return numbers

    def _read(self, numbers: dict[Any, Hashable], variable: Any) -> Hashable:
        if isinstance(variable, Literal):
            return variable.aval, np.asarray(variable.val).tobytes()
        return numbers.setdefault(variable, next(self._fresh))
