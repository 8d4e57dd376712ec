"""One model on one sample of rows: the way in for reports, outages, `auc_drop` and scorers."""

from ._batches import (
    Accumulator,
    Batch,
    Reads,
    Split,
    Sums,
    Totals,
    add_up,
    batches_of_rows,
    batches_of_values,
    sums_of_values,
)
from ._evaluation import Evaluation
from ._fitting import fit_state, offset_of_fit, offset_use_of
from ._folds import CrossValidation
from ._given import population_of
from ._held_out import FOLD_DEPENDENCE, HeldOut, intact_predictions
from ._loop import AblationOptions
from ._per_row import RowExplainer
from ._population import DRAW_SEED, EDGE_ROWS, Among, Population
from ._rows import read_fit_table
from ._state import FitDesign, FittedState, Settings
from ._supplied import supplied_additive
from ._table import AblationResults
