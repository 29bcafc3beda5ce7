"""The metrics with a fast kernel, by scikit-learn's name. Any other takes `general`."""

from collections.abc import Callable
from functools import partial

from skclimb._climb.metrics.absolute import AbsoluteError
from skclimb._climb.metrics.accuracy import Accuracy
from skclimb._climb.metrics.base import Metric
from skclimb._climb.metrics.likelihood import GammaDeviance, LogLoss, PoissonDeviance
from skclimb._climb.metrics.ranking import AveragePrecision, RocAuc
from skclimb._climb.metrics.squared import R2, Brier, SquaredError
from skclimb._climb.target import Target

FAST_METRICS: dict[str, Callable[[Target], Metric]] = {
    "neg_mean_squared_error": SquaredError,
    "neg_root_mean_squared_error": partial(SquaredError, root=True),
    "neg_mean_squared_log_error": partial(SquaredError, log=True),
    "neg_root_mean_squared_log_error": partial(SquaredError, root=True, log=True),
    "r2": R2,
    "neg_brier_score": Brier,
    "neg_mean_absolute_error": AbsoluteError,
    "neg_mean_absolute_percentage_error": partial(AbsoluteError, relative=True),
    "neg_mean_poisson_deviance": PoissonDeviance,
    "neg_mean_gamma_deviance": GammaDeviance,
    "neg_log_loss": LogLoss,
    "roc_auc": RocAuc,
    "roc_auc_ovr": RocAuc,
    "roc_auc_ovr_weighted": partial(RocAuc, by_prevalence=True),
    "average_precision": AveragePrecision,
    "accuracy": Accuracy,
}
