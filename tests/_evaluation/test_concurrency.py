import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import FAST, GRAPH, toy
from lightgbm import LGBMClassifier
from sklearn.frozen import FrozenEstimator
from xgboost import XGBClassifier

from concept_sklearn import ConceptExplainer, PermutationAblation


def fitted(**options):
    return ConceptExplainer(LGBMClassifier(**FAST), GRAPH, cv=2, **options).fit(*toy())


@pytest.fixture(scope="module")
def serial_report():
    return fitted().report()


def test_two_threads_share_one_explainer(serial_report):
    X, alone, shared = toy()[0], fitted(), fitted()
    with ThreadPoolExecutor(4) as pool:
        reports = [pool.submit(shared.report) for _ in range(2)]
        scores = [pool.submit(shared.transform, X) for _ in range(2)]
    assert [report.result() for report in reports] == [serial_report] * 2
    np.testing.assert_array_equal([score.result() for score in scores], [alone.transform(X)] * 2)


@pytest.mark.parametrize("model", [LGBMClassifier(**FAST), XGBClassifier(n_estimators=15)])
def test_threads_that_share_a_frozen_model_give_the_serial_report(model):
    X, y = toy(n=5000)
    frozen = FrozenEstimator(model.fit(X, y))
    one, two, three = (
        ConceptExplainer(frozen, GRAPH, ablation=PermutationAblation(2), n_jobs=n_jobs)
        .fit(X, y)
        .report()
        for n_jobs in (1, 2, 3)
    )
    assert one == two == three


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("failure", [KeyboardInterrupt, RuntimeError])
def test_an_interrupted_report_leaves_no_worker_behind(failure, n_jobs, serial_report):
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("signals reach the main thread only")
    calls = []

    class Failing(PermutationAblation):
        def ablate(self, context, columns, rng):
            calls.append(columns)
            if columns.tolist() == [0, 1] and len(calls) < 4:
                if failure is RuntimeError:
                    raise failure
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.05)
            return super().ablate(context, columns, rng)

    before, explainer = set(threading.enumerate()), fitted(ablation=Failing(), n_jobs=n_jobs)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(failure):
            explainer.report()
    finally:
        signal.signal(signal.SIGINT, handler)
    n_calls = len(calls)
    for thread in set(threading.enumerate()) - before:
        thread.join(5)
        assert not thread.is_alive()
    assert len(calls) == n_calls < 14
    assert explainer.set_params(ablation=None).report() == serial_report
