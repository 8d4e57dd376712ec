"""One array form for tree ensembles, and the kernels that run on it. Knows no model library."""

from ._coalitions import coalition_values, count_deep_leaves
from ._ensemble import Ensemble
from ._inputs import as_float32, category_positions, numbers
from ._mixtures import TreeMixer
from ._redraw import Redrawer, fixed_point_scale, ledger_for
from ._shap import TreeShap
from ._tree import Reading, Tree, bits_of
