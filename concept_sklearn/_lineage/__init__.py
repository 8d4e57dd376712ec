"""Which of the user's columns each encoded feature is made from."""

from ._lineage import steps_to_probe, trace, unread_columns
from ._probe import Untraceable, check_sources, differing_columns, separating_sets
from ._shuffler import Shuffler
from ._sources import NO_SLOT, Sources, one_source_each
