"""What each model library does its own way, and how to look through its wrappers."""

from ._adapter import Adapter, FunctionModel, name_of_part
from ._authors import has_own_code, is_library_code, is_unaltered, overruled_rows, safe_to_pass
from ._catboost import CatBoostModel
from ._heads import Answers, Head, has_head, read_head
from ._lightgbm import LightGBMBooster
from ._links import Link, Scale, agrees, find_link, rounding_of, typical_size
from ._origin import OUR_PACKAGE, package_of
from ._purpose import CLASSIFIERS, Kind, Purpose
from ._registry import LIBRARIES, has_plain_decision_rule, is_tree_model, library_of
from ._statsmodels import StatsmodelsDesign, StatsmodelsModel
from ._types import METHODS, MODEL_CHANGED, Predictor
from ._unwrap import (
    THRESHOLDED,
    check_frozen_order,
    frozen_front,
    is_fitted,
    match_fitted_input,
    match_frozen_input,
    stated_columns,
    steps_before,
    threshold_wrapper,
    transformers,
    wrappers_of,
    wraps_frozen,
)
from ._xgboost import XGBoostBooster
