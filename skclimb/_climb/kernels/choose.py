"""Which kernel is the fastest for a metric and a blend space."""

from skclimb._climb.blender import Blender
from skclimb._climb.kernels.contested_rows import ContestedKernel
from skclimb._climb.kernels.gram import MAX_MEMBERS
from skclimb._climb.kernels.resting_steps import MIN_ROWS, RestingKernel
from skclimb._climb.kernels.rows import RowKernel
from skclimb._climb.kernels.sifted_steps import SiftingKernel, worth_sifting
from skclimb._climb.metrics.accuracy import Accuracy
from skclimb._climb.metrics.base import Metric, SlopedMetric
from skclimb._climb.metrics.squared import SquaredError
from skclimb._climb.predictions import Predictions


def suits_gram(metric: Metric, blender: Blender, n_members: int) -> bool:
    """Whether the blend's residual is the average of the members' residuals."""
    return (
        isinstance(metric, SquaredError)
        and blender.space == ("log1p" if metric.log else "linear")
        and not blender.clips
        and n_members <= MAX_MEMBERS
    )


def row_kernel_for(predictions: Predictions, metric: Metric, blender: Blender) -> type[RowKernel]:
    if isinstance(metric, SlopedMetric):
        return SiftingKernel if worth_sifting(predictions, metric) else RowKernel
    if isinstance(metric, Accuracy):
        return ContestedKernel if blender.is_average else RowKernel
    return RestingKernel if predictions.n_rows >= MIN_ROWS else RowKernel
