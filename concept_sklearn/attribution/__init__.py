"""Per-row, per-column contributions."""

from ._agnostic import AgnosticAttribution
from ._attributor import Attributor, adds_up, as_attribution, settled
from ._base import BaseAttribution, Reference
from ._concept import ConceptAttribution
from ._contributions import KEPT_CELLS, Contributions
from ._linear import LinearAttribution, linear_means
from ._signature import checksum, signature_of
from ._tree import TreeAttribution, tree_shap
