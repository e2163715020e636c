from itertools import pairwise
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from edgeocr.quantize.search import retreats, search
from edgeocr.quantize.sensitivity import Sensitivity
from edgeocr.quantize.survey import Layer


def ranking_of(damage):
    return [Sensitivity(name, damage[name], 1) for name in sorted(damage, key=damage.get)[::-1]]


def run(damage, factors, least_lowered=1):
    layers = [Layer(name, "Conv", 1e7, 0) for name in damage]
    ranked = []

    def attempt(plan):
        risk = factors[plan.method] * sum(damage[name] for name in plan.lowered)
        return SimpleNamespace(plan=plan, risk=risk)

    def rank():
        ranked.append(True)
        return ranking_of(damage)

    backend = SimpleNamespace(layers=layers, methods=list(factors))
    best = search(backend, attempt, rank, lambda lowered: len(lowered) >= least_lowered, 0.5)
    return best.plan, bool(ranked)


def test_nothing_is_ranked_when_everything_holds():
    plan, ranked = run({"a": 0.1, "b": 0.1}, {"first": 1, "second": 1})
    assert (plan.lowered, plan.method, ranked) == ({"a", "b"}, "first", False)


def test_only_the_damaging_layers_return_to_float_with_the_better_method():
    plan, _ = run({"a": 0.1, "b": 30, "c": 0.1, "d": 9}, {"first": 2, "second": 1})
    assert (plan.lowered, plan.method) == ({"a", "c"}, "second")


def test_the_nearest_miss_is_given_when_nothing_allowed_holds():
    plan, _ = run({"a": 1, "b": 2, "c": 3}, {"only": 1}, least_lowered=2)
    assert plan.lowered == {"a", "b"}


@given(st.lists(st.floats(0, 100), min_size=2, max_size=200))
def test_retreats_are_few_and_nested_and_reach_the_smallest_allowed(values):
    damage = {str(index): value for index, value in enumerate(values)}
    least = len(values) // 2
    steps = list(retreats(ranking_of(damage), lambda lowered: len(lowered) >= least))
    assert len(steps) <= 8
    assert all(later < earlier for earlier, later in pairwise(steps))
    assert len(steps[-1]) == least
