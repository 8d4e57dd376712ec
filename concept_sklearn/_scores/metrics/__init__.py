"""The metrics that are computed here, quickly and with each row's influence."""

from ._catalogue import METRICS, SCORERS, drop_label, listed_metrics, metric_named, score_label
from ._counts import exposures_and_rates
from ._metric import Metric
from ._null_model import null_predictions
from ._rates import decisions_for, favoured_share, recall_of
from ._regression import pinball_score
from ._targets import Centre, Estimate, Targets
