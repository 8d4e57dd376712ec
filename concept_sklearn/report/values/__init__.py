"""Whether a column's values are broken: never seen before, in other units, or stuck."""

from ._rules import RULES
from ._specs import COLUMN_VALUES, VALUE_PROFILE, paths_of_columns
