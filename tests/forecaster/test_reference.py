from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.synthetic import random_bundle, random_tree, wild_readings

from fieldcast.forecaster.errors import CheckError
from fieldcast.forecaster.ir.graph import LEAF
from fieldcast.forecaster.ir.quantise import quantise
from fieldcast.trainer.formulas import Formula, Tree, assemble

SEEDS = st.integers(0, 10_000)


@given(SEEDS, st.integers(1, 199))
def test_changing_the_future_never_changes_an_earlier_forecast(seed, now):
    model = random_bundle(seed).forecaster
    times, readings = wild_readings(model.front_end, seed, 200)
    other_times, other_readings = wild_readings(model.front_end, seed + 1, 200)
    other_times[:now], other_readings[:now] = times[:now], readings[:now]
    one, other = model.forecast(times, readings), model.forecast(other_times, other_readings)
    np.testing.assert_array_equal(one.values[:now], other.values[:now])
    np.testing.assert_array_equal(one.status[:now], other.status[:now])


@given(SEEDS, st.floats(-3, 2))
def test_no_partial_sum_can_leave_32_bits(seed, magnitude):
    random = np.random.default_rng(seed)
    weights = dict(enumerate(random.normal(0, 10**magnitude, 40)))
    bounds = np.tile([-32767, 32767], (40, 1))
    (layer,) = quantise(assemble([Formula(5000, weights)], 40), bounds, np.zeros((1, 40))).layers
    assert np.abs(layer.weights.astype(np.int64)).sum() * 32767 + abs(int(layer.bias[0])) < 2**31
    assert np.abs(layer.weights[0] / 2.0 ** int(layer.shift[0]) - list(weights.values())).max() <= 0.5 ** int(
        layer.shift[0]
    )


def test_weights_that_no_shift_can_hold_are_refused():
    with pytest.raises(CheckError, match="too large"):
        quantise(assemble([Formula(0, {0: 1e6})], 1), np.array([[0, 1]]), np.zeros((1, 1)))


@pytest.mark.parametrize("threshold", [7, 7.5, 7.999, -7, -7.5, -0.001, 1e9, -1e9])
def test_integer_thresholds_send_every_input_the_way_that_floats_do(threshold):
    stump = Tree(np.array([0, LEAF, LEAF]), np.array([threshold, -10, 10]), np.array([2, 0, 0]))
    graph, inputs = assemble([Formula(trees=(stump,))], 1), np.arange(-32767, 32768)[:, None]
    integers = quantise(graph, np.array([[-32767, 32767]]), inputs[:1])
    np.testing.assert_array_equal(integers.evaluate(inputs), np.where(inputs <= threshold, -10, 10))


def test_a_model_that_strays_in_integers_is_refused(bundles):
    bundle = bundles["hgb"]
    assert bundle.quantisation_distance().max() < bundle.max_distance.max()
    trees, linear = bundle.forecaster.integer_graph.layers
    coarse = replace(
        bundle.forecaster.integer_graph, layers=(trees, replace(linear, weights=linear.weights // 2))
    )
    with pytest.raises(CheckError, match="strays"):
        replace(bundle, forecaster=replace(bundle.forecaster, integer_graph=coarse)).quantisation_distance()


@pytest.mark.parametrize("in_float", [False, True])
def test_every_part_of_an_answer_is_compared(bundles, dataset, in_float):
    model = bundles["ridge"].forecaster
    expected = model.forecast(
        dataset.times[:50], model.front_end.encode(dataset.log.values)[:50], in_float=in_float
    )
    values, status, events = expected.values.copy(), expected.status.copy(), expected.events.copy()
    values[10, 0] += 1
    values[20, 0] += 2
    values[25, 4] = (values[25, 4] + 20) % 3600
    status[30, 1] ^= 1
    events[40] ^= 1
    wrong = np.flatnonzero(model.mismatches(expected, values, status, events)).tolist()
    assert wrong == [10, 20, 25, 30, 40][in_float:]


@given(st.integers(0, 10_000), st.booleans())
def test_pruning_drops_every_idle_split_and_changes_no_sum(seed, lopsided):
    random = np.random.default_rng(seed)
    grown = tuple(random_tree(random, 4, splits, lopsided=lopsided) for splits in (0, 1, 5, 30))
    trees = assemble([Formula(trees=grown)], 4).layers[0]
    coarse = replace(trees, value=np.where(trees.slot == LEAF, trees.value > 0, trees.value))
    pruned, rows = coarse.pruned(), random.uniform(-300, 300, (200, 4))
    np.testing.assert_array_equal(pruned.evaluate(rows), coarse.evaluate(rows))
    assert pruned.is_sound(4)
    for split in np.flatnonzero(pruned.slot != LEAF):
        children = [split + 1, pruned.right[split]]
        assert (pruned.slot[children] != LEAF).any() or len(set(pruned.value[children])) == 2
