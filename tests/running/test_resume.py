"""`memory`: nothing finished is lost, and nothing stale is used."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
import weakref
from pathlib import Path

import joblib
import numpy as np
import pytest
import xgboost
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor
from skclimb._running.fingerprint.digests import fingerprint
from tests import support
from tests.support import SPACE, SpyBooster, SpyRidge, read_log, regression, with_row_ids

X, y = regression(150)
X = with_row_ids(X)


@pytest.fixture
def count_fits(tmp_path, monkeypatch):
    """Return a function that gives the fits since it was last called."""
    log = tmp_path / "log"
    monkeypatch.setenv("SPY_LOG", str(log))

    def count():
        fits = read_log(log, "fit")
        log.unlink(missing_ok=True)
        return len(fits)

    return count


def blend(folder, n_iter=3, race=False, **options):
    search = EarlyStoppingRandomSearch(SpyBooster(), SPACE, n_iter=n_iter, race=race)
    members = [("xgb", search), ("ridge", SpyRidge(str(Path(folder) / "log")))]
    options = {"cv": 3, "random_state": 0, "memory": Path(folder) / "store"} | options
    return HillClimbRegressor(members, **options)


def assert_same(first, second):
    np.testing.assert_array_equal(first.oof_predictions_, second.oof_predictions_)
    np.testing.assert_array_equal(first.counts_, second.counts_)
    np.testing.assert_array_equal(first.predict(X), second.predict(X))


@pytest.mark.parametrize("predict_with", ["refit", "folds"])
def test_a_repeated_fit_trains_nothing(predict_with, tmp_path, count_fits):
    options = {"n_iter": 10, "race": True, "predict_with": predict_with}
    first = blend(tmp_path, **options).fit(X, y)
    assert count_fits() > 10
    memory = joblib.Memory(tmp_path / "other", verbose=0)
    blend(tmp_path, memory=memory, **options).fit(X, y)
    assert count_fits() > 10
    for same in (blend(tmp_path, n_jobs=2, **options), blend(tmp_path, memory=memory, **options)):
        assert_same(first, same.fit(X.copy(), y.copy()))
        assert count_fits() == 0


def test_only_new_work_is_trained(tmp_path, count_fits):
    model = blend(tmp_path, predict_with="folds").fit(X, y)
    assert count_fits() == (3 + 1) * 3
    model.set_params(max_size=7, lookahead=1, n_bags=2).fit(X, y)
    assert count_fits() == 0
    model.set_params(xgb__n_iter=5).fit(X, y)
    assert count_fits() == 2 * 3
    added = ("added", SpyRidge(str(tmp_path / "log"), alpha=9.0))
    model.set_params(estimators=[added, *model.estimators]).fit(X, y)
    assert count_fits() == 3


@pytest.mark.parametrize("change", ["X", "y", "weights", "folds", "params", "seed", "version"])
def test_no_change_hits_a_stale_entry(change, tmp_path, count_fits, monkeypatch):
    search = EarlyStoppingRandomSearch(
        SpyBooster(max_depth=2), {}, cv=3, refit=False, memory=str(tmp_path / "s"), random_state=0
    )
    search.fit(X, y)
    count_fits()
    features, target, weights = X.copy(), y.copy(), None
    match change:
        case "X":
            features[5, 2] += 1e-9
        case "y":
            target[-1] += 1e-9
        case "weights":
            weights = np.linspace(1, 2, len(y))
        case "folds":
            search.set_params(cv=KFold(3, shuffle=True))
        case "params":
            search.set_params(estimator__gamma=0.1)
        case "seed":
            search.set_params(random_state=1)
        case "version":
            monkeypatch.setattr(xgboost, "__version__", xgboost.__version__ + ".1")
    search.fit(features, target, sample_weight=weights)
    assert count_fits() == 3


SOURCE = """
import numpy as np
POWER, COLUMNS, CALLS, SETTINGS = 2, [0, 1], [], {'rows': 7, 'used': True}
def helper(X): return X + 1
def features(X):
    CALLS.append(len(X))
    SETTINGS['used'] = len(CALLS) > 0
    if 0 not in COLUMNS: COLUMNS.append(0)
    return helper(X[: SETTINGS['rows'], COLUMNS]) ** POWER
class Step:
    shift = 5
    def transform(self, X): return features(X) - self.shift
"""


def define(source, name):
    exec(source, namespace := {"__name__": "__main__"})
    return namespace[name]


@pytest.mark.parametrize(
    "edit", [("= 2,", "= 3,"), ("[0, 1]", "[0, 2]"), ("X + 1", "X - 1"), ("= 5", "= 6"), ("7", "8")]
)
def test_editing_the_users_code_changes_the_fingerprint(edit):
    original = define(SOURCE, "Step")
    before = fingerprint(original())
    assert before == fingerprint(original()) == fingerprint(define("\n" + SOURCE, "Step")())
    assert before != fingerprint(define(SOURCE.replace(*edit), "Step")())


def test_a_table_counts_by_its_values_not_its_layout():
    assert fingerprint(X) == fingerprint(np.asfortranarray(X)) != fingerprint(X.T)
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(X).assign(kind=pd.Categorical(["a", "b"] * 75), text="c")
    rebuilt = pd.concat([frame[[name]].copy() for name in frame], axis=1)
    changed = [
        frame.assign(text="d"),
        frame.assign(kind=frame["kind"].cat.reorder_categories(["b", "a"])),
        frame.assign(kind=frame["kind"].astype(str)),
        frame.rename(columns={"text": "words"}),
        frame.set_index(frame.index + 1),
    ]
    assert fingerprint(frame) == fingerprint(rebuilt)
    assert len(set(map(fingerprint, [frame, *changed]))) == 6


def test_editing_a_module_imported_late_changes_the_fingerprint(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    function = define("def pick(X):\n    from my_columns import N\n    return X[:, :N]", "pick")
    digests = []
    for n_columns in (1, 2, 1):
        (tmp_path / "my_columns.py").write_text(f"N = {n_columns}")
        digests.append(fingerprint(function))
    assert digests[0] == digests[2] != digests[1]


def test_lambdas_are_stored_and_told_apart(tmp_path):
    def fit(function, memory):
        member = make_pipeline(FunctionTransformer(function), Ridge())
        return HillClimbRegressor([member], memory=memory, random_state=0).fit(X, y)

    for function in (lambda X: X**2, lambda X: X**3, lambda X: X**2):
        assert_same(fit(function, tmp_path), fit(function, None))
    assert len(list(tmp_path.rglob("output.pkl"))) == 2 * (5 + 1)


def test_ordinary_code_is_kept_from_one_process_to_the_next(tmp_path):
    def run(n_jobs):
        command = [sys.executable, "-m", "tests.running.ordinary_script", tmp_path, str(n_jobs)]
        environment = os.environ | {"PYTHONHASHSEED": str(n_jobs)}
        output = subprocess.check_output(command, cwd=Path(__file__).parents[2], env=environment)
        return np.array(output.split(), dtype=float).reshape(-1, 2).T.tolist()

    scores, n_fits = run(n_jobs=2)
    assert scores[0] == scores[1] != scores[2]
    assert n_fits == [4, 4, 8]
    assert run(n_jobs=1) == [scores, [8, 8, 8]]


GUARDED, CALLS = {"lock": threading.Lock()}, []


class ReadsALock(SpyRidge):
    def fit(self, X, y):
        with GUARDED["lock"]:
            return super().fit(X, y)


class CountsItsCalls(SpyRidge):
    def fit(self, X, y):
        CALLS.append(1)
        return super().fit(X, y)


class KeepsALock(SpyRidge):
    def fit(self, X, y, guard=None):
        self.lock_ = threading.Lock()
        return super().fit(X, y)


class Rows(list):
    pass


def warnings_of(model, *data, **params):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(*data, **params)
    return [str(each.message) for each in caught]


@pytest.mark.parametrize(
    ("member", "params", "named"),
    [
        (ReadsALock, {}, "the global 'GUARDED' read by ReadsALock.fit cannot be digested"),
        (CountsItsCalls, {}, "the global 'CALLS' read by CountsItsCalls.fit changed"),
        (KeepsALock, {}, "the fitted KeepsALock cannot be pickled"),
        (
            KeepsALock,
            {"odd__guard": weakref.ref(Ridge)},
            "the fit parameter 'guard' cannot be digested",
        ),
    ],
)
def test_what_cannot_be_kept_is_named_once_and_trained_again(
    member, params, named, tmp_path, count_fits
):
    log = str(tmp_path / "log")
    members = [("odd", member(log)), ("plain", SpyRidge(log, alpha=2.0))]
    model = HillClimbRegressor(
        members, cv=3, predict_with="folds", memory=tmp_path / "store", random_state=0
    )
    for n_fits in (6, 3):
        CALLS.clear()
        [message] = warnings_of(model, X, y, **params)
        assert named in message
        assert count_fits() == n_fits


def test_searches_on_a_table_that_cannot_be_digested_warn_once(tmp_path):
    rows = Rows(X.tolist())
    rows.guard = GUARDED
    search = EarlyStoppingRandomSearch(Ridge(), {"alpha": [1, 2]}, n_iter=2, memory=tmp_path)
    model = HillClimbRegressor([("a", search), ("b", search)], cv=3, random_state=0)
    [message] = warnings_of(model, rows, y)
    assert "X (in the attribute 'guard' of Rows) cannot be digested" in message
    assert not list(tmp_path.rglob("output.pkl"))


def test_a_worker_with_other_settings_leaves_no_entry(tmp_path, monkeypatch):
    monkeypatch.setattr(support, "SPACE", {"max_depth": [1]})  # a worker imports the original
    model = HillClimbRegressor([SpyBooster(n_estimators=2)], memory=tmp_path, random_state=0)
    with joblib.parallel_config("loky", n_jobs=2):
        [message] = warnings_of(model, X, y)
    assert (
        "'SPACE' read by SpyBooster.get_num_boosting_rounds" in message
        and "differs in a worker" in message
    )
    assert not list(tmp_path.rglob("output.pkl"))


def test_damaged_entries_are_recomputed(tmp_path, count_fits):
    first = blend(tmp_path).fit(X, y)
    n_fits = count_fits()
    for at, entry in enumerate(sorted(tmp_path.rglob("output.pkl"))):
        content = entry.read_bytes()
        half = len(content) // 2
        zeroed = content[:half] + bytes(100) + content[half + 100 :]
        entry.write_bytes([content[:half], b"", zeroed][at % 3])
    second = blend(tmp_path).fit(X, y)
    assert count_fits() == n_fits
    assert_same(first, second)


def test_an_unseeded_run_says_that_it_cannot_resume(tmp_path):
    with pytest.warns(UserWarning, match="cannot resume"):
        blend(tmp_path, random_state=None).fit(X, y)


CHILD_OPTIONS = {"n_iter": 12, "n_jobs": 2, "predict_with": "folds"}


def child_main(folder, output):
    with joblib.parallel_config("threading"):
        Path(output).write_bytes(pickle.dumps(blend(folder, **CHILD_OPTIONS).fit(X, y)))


def start_child(folder, output):
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"from {__name__} import child_main; child_main(*sys.argv[1:])"
    )
    command = [sys.executable, "-c", script, folder, output]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], stderr=subprocess.DEVNULL)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_killed_fit_redoes_only_unfinished_work(name, tmp_path, count_fits):
    def n_entries():
        return len(list(tmp_path.rglob("output.pkl")))

    child = start_child(tmp_path, tmp_path / "model")
    while n_entries() < 3 + 2 and child.poll() is None:  # the ridge's folds and two candidates
        time.sleep(0.005)
    child.send_signal(getattr(signal, name))
    assert child.wait(60) != 0
    n_candidates_kept = n_entries() - 3
    assert 2 <= n_candidates_kept < 12
    (tmp_path / "log").unlink()
    resumed = blend(tmp_path, **CHILD_OPTIONS).fit(X, y)
    assert count_fits() == (12 - n_candidates_kept) * 3
    assert_same(resumed, blend(tmp_path, n_iter=12, predict_with="folds", memory=None).fit(X, y))


def test_two_processes_share_a_folder(tmp_path, count_fits):
    outputs = [tmp_path / "first", tmp_path / "second"]
    children = [start_child(tmp_path, output) for output in outputs]
    assert [child.wait(120) for child in children] == [0, 0]
    count_fits()
    warm = blend(tmp_path, **CHILD_OPTIONS).fit(X, y)
    assert count_fits() == 0
    for output in outputs:
        assert_same(warm, pickle.loads(output.read_bytes()))
