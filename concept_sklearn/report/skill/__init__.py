"""What each concept earns against the labels, and whether the outcome still follows it."""

from ._harm import RULES
from ._table import CONCEPT_SKILL
