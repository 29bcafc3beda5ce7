import re

import joblib
import pytest
from sklearn.linear_model import Ridge
from xgboost import XGBRegressor

from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor, hill_climb
from skclimb._progress import Progress
from tests.support import SPACE, regression


def blend(verbose, scoring=None, **options):
    search = EarlyStoppingRandomSearch(XGBRegressor(), SPACE, n_iter=3, scoring=scoring, verbose=1)
    members = [("xgb", search), ("ridge", Ridge())]
    model = HillClimbRegressor(members, cv=2, random_state=0, verbose=verbose, **options)
    return model.fit(*regression())


def frames(capfd):
    """What one line of the terminal showed, in turn."""
    out, err = capfd.readouterr()
    assert not out and err.count("\n") == 1 and err.endswith("\n")
    return [frame.strip() for frame in err.split("\r")[1:]]


def test_the_default_is_silent(capfd):
    blend(verbose=0)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("backend", ["sequential", "threading", "loky"])
def test_one_bar_covers_a_whole_fit(backend, capfd):
    with joblib.parallel_config(backend):
        # R² is above any negated error, so a bar that compared the two would end on it.
        model = blend(verbose=1, scoring="r2", n_jobs=2)
    shown = frames(capfd)
    stages = list(dict.fromkeys(frame.partition(":")[0] for frame in shown))
    assert stages == ["members", "xgb", "climbing", "refit", "done"]
    for frame in shown:
        done, total = map(int, re.search(r"(\d+)/(\d+)", frame).groups())
        assert 0 <= done <= total > 0
    assert shown[-1].endswith(f"best score {model.oof_score_:.6g}]")


def test_a_search_and_a_climb_end_on_their_best_score(capfd):
    X, y = regression()
    search = EarlyStoppingRandomSearch(Ridge(), {"alpha": [0.1, 10, 1000]}, verbose=1).fit(X, y)
    assert frames(capfd)[-1].endswith(f"best score {search.best_score_:.6g}]")
    result = hill_climb(X * 30, y, verbose=1)
    assert frames(capfd)[-1].endswith(f"best score {result.score:.6g}]")


def test_level_two_logs_each_candidate_and_move(capfd):
    model = blend(verbose=2)
    out, err = capfd.readouterr()
    assert not err and "\r" not in out
    assert all(f"[xgb] candidate {at}:" in out for at in range(3)) and "ridge: complete" in out
    moves = [line for line in out.splitlines() if re.match(r"\W?climb.*size", line)]
    assert len(moves) == len(model.history_)


def test_no_bar_before_there_is_work(capfd):
    with Progress(1) as progress:
        progress.expect(0, "members")
    assert capfd.readouterr() == ("", "")


def test_an_interrupted_bar_stays_where_it_was(capfd):
    with pytest.raises(KeyboardInterrupt), Progress(1) as progress:
        progress.expect(4, "xgb")
        progress.step("", 0.5)
        progress.expect(3, "lgbm")
        progress.step("")
        raise KeyboardInterrupt
    assert re.fullmatch(r"lgbm: .* 1/3 \[.*best score 0.5 \(xgb\)\]", frames(capfd)[-1])
