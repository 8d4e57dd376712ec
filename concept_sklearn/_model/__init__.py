"""One view of any fitted model, and how to wrap it and fit it again."""

from ._as_estimator import as_estimator, as_model
from ._coefficients import coefficients, is_linear
from ._draw_check import DrawCheck
from ._fit_params import own_name, parameter_in, queries_in, snapshot, with_final_names
from ._members import Members, has_members
from ._offset_params import general_offsets, offset_in, other_row_argument
from ._offsets import (
    check_has_log_link,
    link_after_offset,
    offset_term,
    own_predictions,
    takes_offset_itself,
    was_fitted_with_offset,
)
from ._outputs import Output
from ._refit import Trainer, TrainFunction, is_frozen, parts_of, safe_clone
from ._tree_models import check_is_tree_model, has_trees, native_shap, read_ensemble, tree_term_size
from ._view import ModelView
from ._wrapper import Wrapper, requesting_groups
