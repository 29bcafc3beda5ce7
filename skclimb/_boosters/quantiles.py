"""Models that fit a quantile or an expectile, which no symmetric loss can judge."""

from typing import Literal, NamedTuple

from sklearn.metrics import make_scorer, mean_pinball_loss

from skclimb._typing import Scorer
from skclimb.metrics import mean_expectile_loss


class Quantile(NamedTuple):
    """What a model's loss aims at."""

    kind: Literal["quantile", "expectile"]
    level: float

    def scorer(self) -> Scorer:
        loss = mean_pinball_loss if self.kind == "quantile" else mean_expectile_loss
        return make_scorer(loss, alpha=self.level, greater_is_better=False)

    def __str__(self) -> str:
        return f"the {self.level:g} {self.kind}"
