"""The Tweedie power of a model of counts or costs, from its public attributes."""

from __future__ import annotations

from typing import Any

from ._origin import is_a, package_of

# By the names that libraries give to families and losses, in lower case and without underscores.
_POWERS = {
    "poisson": 1.0,
    "negativebinomial": 1.0,  # it has none, but Poisson's deviance suits the mean of any count
    "gamma": 2.0,
    "inversegaussian": 3.0,
    "invgauss": 3.0,
}
_EBM_DEFAULT_POWER = 1.5


def power_by_name(name: object) -> float | None:
    return _POWERS.get(str(name).lower().replace("_", ""))


def stated_power(estimator: Any) -> float | None:
    """Read an estimator of scikit-learn, glum, pyGAM or interpret. None for any other."""
    packages = {package_of(cls) for cls in type(estimator).__mro__}
    if "glum" in packages and hasattr(estimator, "family_instance"):
        family = estimator.family_instance
        if is_a(family, "TweedieDistribution"):
            return family.power
        return power_by_name(type(family).__name__.removesuffix("Distribution"))
    if "pygam" in packages:
        return power_by_name(type(estimator.distribution).__name__.removesuffix("Dist"))
    if "interpret" in packages:
        # As in "tweedie_deviance:variance_power=1.3".
        name, _, option = str(getattr(estimator, "objective", "")).partition(":")
        family = name.strip().lower().removesuffix("_deviance")
        if family == "tweedie":
            return float(option.partition("=")[2] or _EBM_DEFAULT_POWER)
        return power_by_name(family)
    if is_a(estimator, "TweedieRegressor"):
        return estimator.power
    if is_a(estimator, "PoissonRegressor"):
        return power_by_name("poisson")
    if is_a(estimator, "GammaRegressor"):
        return power_by_name("gamma")
    if is_a(estimator, "HistGradientBoostingRegressor"):
        return power_by_name(estimator.loss)
    if is_a(estimator, "BaseDecisionTree") or is_a(estimator, "BaseForest"):
        return power_by_name(estimator.criterion)
    return None
