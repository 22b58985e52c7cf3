"""The float back end: the graph as m2cgen's expressions, printed by its C interpreter."""

import re
from dataclasses import dataclass
from functools import reduce

import numpy as np
from m2cgen import ast
from m2cgen.interpreters import CInterpreter

from fieldcast.codegen.rendering import piece_name, render, runs
from fieldcast.codegen.stages import Legend, Program, Stage
from fieldcast.forecaster.errors import CheckError
from fieldcast.forecaster.ir.graph import LEAF, Graph, Linear, Trees
from fieldcast.forecaster.ir.kernel import Kernel

# m2cgen recurses once for each level of a tree and each term of a sum.
MAX_DEPTH = 100
MAX_TERMS = 120
MAX_FUNCTION_NODES = 600
_FLOAT32_MAX = 3.4e38
_SPLIT = re.compile(r"if \(input\[(\d+)\] <= (\S+)\) {")


@dataclass(frozen=True)
class _Function:
    name: str
    code: str


def model_source(graph: Graph, prefix: str, layout: str, legend: Legend | None = None) -> str:
    """m2cgen has one layout: branches."""
    program = Program(graph, legend)
    return render(
        "m2cgen.c.j2", prefix, program=program, code={stage: _results(stage) for stage in program.stages}
    )


def _results(stage: Stage) -> list[list[_Function]]:
    """For each result, the functions that add up to it."""
    layer, results = stage.layer, []
    assert isinstance(layer, Trees | Linear | Kernel)
    sums = (
        _tree_terms(layer)
        if isinstance(layer, Trees)
        else _linear_terms(layer)
        if isinstance(layer, Linear)
        else _kernel_terms(layer)
    )
    for name, terms in zip(stage.names, sums, strict=True):
        parts = runs([ast.count_exprs(term) // 3 for term in terms], MAX_FUNCTION_NODES, MAX_TERMS)
        results.append(
            [
                _print_sum(piece_name(name, number), terms[run.start : run.stop], stage)
                for number, run in enumerate(parts)
            ]
        )
    return results


def _added(terms: list[ast.Expr]) -> ast.Expr:
    return reduce(lambda left, right: ast.BinNumExpr(left, right, ast.BinNumOpType.ADD), terms)


def _kernel_terms(kernel: Kernel) -> list[list[ast.Expr]]:
    """As m2cgen writes an SVR."""

    def times(factor: float, expression: ast.Expr) -> ast.Expr:
        return ast.BinNumExpr(ast.NumVal(factor), expression, ast.BinNumOpType.MUL)

    def square(slot: int, centre: float) -> ast.Expr:
        gap = ast.BinNumExpr(ast.NumVal(centre), ast.FeatureRef(slot), ast.BinNumOpType.SUB)
        return ast.PowExpr(gap, ast.NumVal(2))

    if kernel.centres.shape[1] > MAX_TERMS:
        raise CheckError(f"m2cgen can print an SVR of at most {MAX_TERMS} features.")
    distances = (
        _added([square(*pair) for pair in enumerate(centre, kernel.first)]) for centre in kernel.centres
    )
    bumps = (ast.ExpExpr(times(-kernel.gamma, distance)) for distance in distances)
    return [[ast.NumVal(0), *map(times, kernel.weights, bumps)]]


def _print_sum(name: str, terms: list[ast.Expr], stage: Stage) -> _Function:
    code = CInterpreter(function_name=name).interpret(_added(terms))
    signature, body = code.removeprefix("#include <math.h>\n").split("\n", 1)
    body = _SPLIT.sub(
        lambda found: f"{found[0]} /* {stage.slots[int(found[1])].real(float(found[2]))} */", body
    )
    body = re.sub(r"(?<=input\[)\d+", lambda found: str(stage.slots[int(found[0])]), body)
    # A constant, or a tree that is one leaf, does not read its argument.
    return _Function(name, f"{signature}\n    (void)input;\n{body}")


def _linear_terms(linear: Linear) -> list[list[ast.Expr]]:
    def term(slot: int, weight: float) -> ast.Expr:
        value = ast.FeatureRef(slot)
        return value if weight == 1 else ast.BinNumExpr(value, ast.NumVal(weight), ast.BinNumOpType.MUL)

    return [
        [ast.NumVal(bias), *(term(int(slot), weights[slot]) for slot in np.flatnonzero(weights))]
        for weights, bias in zip(linear.weights, linear.bias, strict=True)
    ]


def _tree_terms(trees: Trees) -> list[list[ast.Expr]]:
    if (depth := trees.depths().max()) > MAX_DEPTH:
        raise CheckError(
            f"m2cgen cannot print a tree {depth} levels deep; its limit is {MAX_DEPTH}. Use --backend fixed."
        )

    def branch(node: int) -> ast.Expr:
        value = ast.NumVal(min(trees.value[node], _FLOAT32_MAX))  # a split on NaN alone is at infinity
        if trees.slot[node] == LEAF:
            return value
        test = ast.CompExpr(ast.FeatureRef(int(trees.slot[node])), value, ast.CompOpType.LTE)
        return ast.IfExpr(test, branch(node + 1), branch(trees.right[node]))

    return [[branch(root) for root in trees.root[trees.result == result]] for result in range(trees.size)]
