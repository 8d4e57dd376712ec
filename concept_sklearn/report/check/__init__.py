"""Checking a night's rows against a review. `findings` turns the result into a status."""

from ._check import Night, check_night
from ._waivers import Waivers
