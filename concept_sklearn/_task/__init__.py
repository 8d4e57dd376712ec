"""What a model is for, and the form of its predictions."""

from ._predictions import NO_DONOR, Caveat, Predictions, predictions_of, take_predictions
from ._settle import check_suits_model, classifier_task, needs_no_targets, stated_task, task_of
from ._stand_in import StandIn
from ._targets import events_and_times
from ._task import Task, position_of
