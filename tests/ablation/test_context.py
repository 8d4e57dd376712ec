"""A user's strategy has everything that the built-in ones have."""

import numpy as np
import pandas as pd
import pytest
from helpers import FAST, GRAPH, Reverse, toy
from lightgbm import LGBMRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score

import concept_sklearn as cs
from concept_sklearn._engine import _tree_path


class Calls(cs.BaseAblation):
    def __init__(self, function):
        self.function = function

    def ablate(self, context, columns, rng):
        return self.function(context, columns, rng)


class Shuffle(cs.BaseAblation):
    def __init__(self, n_repeats=10):
        self.n_repeats = n_repeats

    def ablate(self, context, columns, rng):
        yield from context.redraw(columns, context.draw_donors(rng, self.n_repeats))


def report_of(strategy, model=None, rows=(), **options):
    explainer = cs.ConceptExplainer(model or LinearRegression(), GRAPH, ablation=strategy, cv=3)
    return explainer.fit(*toy("regression")).report(*rows, include="ablation", **options)


def assert_same_numbers(ours, theirs):
    pd.testing.assert_frame_equal(*(r.ablation.drop(columns="strategy") for r in (ours, theirs)))


@pytest.mark.parametrize("rows", [(), toy("regression", seed=1)], ids=["cross-fitted", "given"])
def test_a_users_shuffle_equals_the_built_in_one(rows, monkeypatch):
    monkeypatch.setattr(_tree_path, "_SMALL_JOB", 0)
    ours, theirs = (report_of(s, LGBMRegressor(**FAST), rows) for s in (Shuffle(), "permutation"))
    assert ours.meta["engine"]["path"] == "tree engine"
    assert_same_numbers(ours, theirs)


@pytest.mark.parametrize("rows", [(), toy("regression", seed=1)], ids=["cross-fitted", "given"])
def test_a_users_subtraction_equals_the_built_in_one(rows):
    subtract = Calls(lambda context, columns, rng: [context.subtract(columns)])
    assert_same_numbers(report_of(subtract, rows=rows), report_of("shap_marginal", rows=rows))


def test_fill_weights_and_cache():
    X, y = toy("regression", seed=1)
    weights, calls = np.linspace(1, 2, len(y)), []

    def fill_with_mean(context, columns, rng):
        def means():
            calls.append(1)
            return np.average(context.X, axis=0, weights=context.weights)

        yield context.fill(columns, context.cached("means", means)[columns])

    table = report_of(Calls(fill_with_mean), rows=(X, y), sample_weight=weights).ablation
    filled = X.assign(c=np.average(X.c, weights=weights))
    predicted = LinearRegression().fit(*toy("regression")).predict(filled)
    assert table.ablated_score_mean["M/B"] == pytest.approx(
        r2_score(y, predicted, sample_weight=weights)
    )
    assert len(calls) == 1


def test_drawing_twice_gives_new_donors_for_every_concept():
    drawn = []

    def draw_twice(context, columns, rng):
        drawn.append([context.draw_donors(rng), context.draw_donors(rng)])
        yield context.baseline()

    report_of(Calls(draw_twice), rows=toy("regression", seed=1))
    assert not np.array_equal(*drawn[0])
    np.testing.assert_array_equal(drawn[0], drawn[-1])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda context, j, rng: context.redraw(j, np.full(len(context.y), 300)), "0 to 299"),
        (lambda context, j, rng: context.redraw(j, np.full(len(context.y), -1)), "0 to 299"),
        (lambda context, j, rng: context.redraw(j, [0, 1]), "for each of the 100 rows"),
        (lambda context, j, rng: [context.fill(["a"], [0])], "positions from 0 to 4"),
        (lambda context, j, rng: [context.fill(j, 0)], "one per column"),
        (lambda context, j, rng: context.baseline(), "must yield"),
        (lambda context, j, rng: [context.redraw(j, context.draw_donors(rng))], "yield from"),
    ],
)
def test_misuse_is_named(function, message):
    with pytest.raises((ValueError, TypeError), match=message):
        report_of(Calls(function))


def test_an_opaque_perturb_gets_a_note_where_there_is_an_interval():
    report = report_of(Reverse())
    assert "too narrow" in report.ablation.note["M/A"]
    assert "too narrow" in report.meta["notes"][0]
    assert report_of(Shuffle()).ablation.note["M/A"] == ""
    X, y = toy()
    assert cs.auc_drop(GRAPH, LogisticRegression().fit(X, y), X, y, strategy=Reverse()).note[
        "M/A"
    ] == ("")


def test_a_caveat_names_its_columns_and_can_warn():
    def doubt(context, columns, rng):
        yield context.baseline().with_caveat(cs.Caveat("Doubtful", columns[:1], warns=True))

    with pytest.warns(UserWarning, match="Doubtful: 'a', 'b', 'c', 'd', 'e'."):
        assert report_of(Calls(doubt)).ablation.note["M/A"] == "Doubtful: 'a'"


def test_refit_refuses_a_frozen_model():
    X, y = toy()
    frozen = FrozenEstimator(LogisticRegression().fit(X, y))
    refit = Calls(lambda context, j, rng: [context.predict(context.X, context.refit(context.X))])
    for model in (frozen, CalibratedClassifierCV(frozen)):
        with pytest.raises(ValueError, match="frozen model cannot be refitted"):
            cs.ConceptExplainer(model, GRAPH, ablation=refit).fit(X, y).outage(
                "A", X, y, ablation=refit
            )
    with pytest.raises(ValueError, match="frozen model cannot be refitted"):
        cs.auc_drop(GRAPH, frozen, X, y, strategy=refit, X_train=X, y_train=y)


def test_a_context_made_by_hand():
    X, y = toy("regression")
    model = LinearRegression().fit(X, y)
    context = cs.AblationContext(model, X, y, list(X))
    np.testing.assert_allclose(context.fill([2], [0])["predict"], model.predict(X.assign(c=0)))
    centred = model.predict(X.assign(c=X.c.mean()))
    np.testing.assert_allclose(context.subtract([2])["predict"], centred)


def test_a_fault_in_the_model_is_not_called_a_refused_outage():
    class Faulty(LinearRegression):
        def predict(self, X):
            if np.isnan(np.asarray(X)).any():
                raise MemoryError
            return super().predict(X)

    with pytest.raises(MemoryError):
        report_of("missing", Faulty())
