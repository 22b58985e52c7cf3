"""Sums of trees in each layout and each width of field, against the reference."""

import numpy as np
import pytest
from support.running import HostNode, assert_exact, on_board
from support.synthetic import bundle_of, random_bundle, random_tree, wild_readings

from fieldcast.codegen.fixed import model_source
from fieldcast.codegen.library import write_library
from fieldcast.forecaster.ir.quantise import quantise
from fieldcast.trainer.formulas import Formula, Tree, assemble


@pytest.mark.parametrize(
    ("layout", "features", "splits", "errors", "marks"),
    [
        ("balanced", 70, [0, 12, 90], 1e6, ["FAR_BYTES 1", "LENGTH_BYTES 2", "LEAF_BYTES 1", ") >> "]),
        ("size", 20, [0, 3, 1] * 90, 0, ["FAR_BYTES 0", "LENGTH_BYTES 1", "LEAF_BYTES 2", "_TREES]);"]),
    ],
    ids=["large trees, only shifted", "sums that span tables"],
)
def test_trees_alone_equal_the_reference(layout, features, splits, errors, marks, tmp_path):
    random, plain = np.random.default_rng(0), random_bundle(5, features, trees=0).forecaster
    sums = [
        Formula(random.normal(0, 20), {}, tuple(random_tree(random, features, each, 25) for each in splits))
        for _ in plain.float_graph.outputs
    ]
    bundle = bundle_of(plain.front_end, plain.features, assemble(sums, features), plain.outputs, errors)
    model, library = bundle.forecaster, write_library(bundle, tmp_path / "library", layout=layout)
    source = (library / "src" / "fieldcast_model.c").read_text()
    assert [mark for mark in marks if mark not in source] == []
    readings = wild_readings(model.front_end, 1, 100)
    assert_exact(model, *readings, HostNode(library, len(model.outputs))(*readings))
    assert_exact(model, *readings, on_board(library, "mega2560", *readings)[1])


@pytest.mark.parametrize(("typical", "busy", "rare"), [(-5, 1, 2), (5, 2, 1)])
def test_balanced_branches_where_typical_inputs_go(typical, busy, rare):
    fork = Tree(
        np.array([0, 1, -1, -1, 2, -1, -1]),
        np.array([0.0, 0, 10, 20, 0, 30, 40]),
        np.array([4, 3, 0, 0, 6, 0, 0]),
    )
    # Rows leave this tree at its root, so it adds splits that none pass.
    chain = random_tree(np.random.default_rng(0), 1, 16, lopsided=True)
    chain.value[0] = 100
    rows = np.full((4, 3), typical)
    graph = quantise(assemble([Formula(0, {}, (fork, chain))], 3), np.tile([-999, 999], (3, 1)), rows)
    source = model_source(graph, "model", "balanced", None, rows)
    assert f"if (x[SLOT_FEATURE_{busy}]" in source and f"FC_SPLIT(SLOT_FEATURE_{rare}," in source
