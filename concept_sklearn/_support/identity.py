"""Writing parameters as text. Every model's, strategy's and scorer's passes through `_Writer`.

Any text may be a password, so it is masked unless it is known to be an option or a name. Numbers
are the settings that readers need, so one is masked only under a name for a credential.
"""

from __future__ import annotations

import functools
import hashlib
import inspect
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from numbers import Number, Real

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

_DIGEST_LENGTH = 12
_MASK_DIGEST_LENGTH = 4  # enough to tell two texts apart, and too few to confirm a guess
_MOST_ITEMS = 20  # a longer list is data rather than a setting

_OUR_PACKAGE = __name__.partition(".")[0]
_LIBRARIES = {_OUR_PACKAGE, "sklearn", "lightgbm", "xgboost", "catboost", "statsmodels", "sksurv"}
# A library's options are the words that its docstring quotes, and any text in these parameters,
# whose choices are documented elsewhere.
_OPTION_PARAMETERS = {
    *("scoring", "refit", "metric", "kernel", "response_method", "objective", "eval_metric"),
    *("boosting", "boosting_type", "booster", "tree_method", "grow_policy", "sampling_method"),
    *("device", "device_type", "task_type", "importance_type", "multi_strategy"),
    *("loss_function", "custom_metric", "bootstrap_type", "auto_class_weights", "nan_mode"),
    *("leaf_estimation_method", "score_function", "od_type", "logging_level"),
    *("monotone_constraints", "monotone_constraints_method", "data_sample_strategy"),
}
_KEYED_BY_PARAMETER = {"kw_args", "inv_kw_args", "param_grid", "param_distributions"}
_UNDOCUMENTED_DEFAULTS = ("deprecated", "warn", "2*n_jobs")  # of scikit-learn
_QUOTED_WORD = re.compile(r"""['"`]([\w+-]+)(?=['"`])""")
_CREDENTIALS = {
    *("pin", "key", "apikey", "token", "secret", "password", "passwd", "pwd", "passcode"),
    *("passphrase", "credential", "credentials", "auth", "otp"),
}
_WORD_OF_NAME = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # as in api_key, apiKey and API_KEY
_MASKED_NUMBER = "<number>"  # without a digest, which would give a short number away


def parameters_text(
    parameters: Mapping[str, object],
    owner: object,
    names: Collection[object] = (),
    *,
    is_key: bool = True,
) -> dict[str, str]:
    """Write each value, without a secret, an address or a table's rows.

    Parameters
    ----------
    owner
        The object or function that takes these parameters.
    names
        Text that a report shows anyway, such as the names of columns and classes.
    is_key
        A key is equal for equal values in any process, and is never cut short. Saved reports are
        compared by such keys, so their text must not change. Other text is for readers: it gives
        only the size of what is large, and tells ``max_features=1.0`` from ``1``.
    """
    writer = _Writer(is_key, frozenset(map(str, names)))
    order = sorted(parameters) if is_key else parameters  # a pipeline's steps keep their order
    return {str(name): writer.parameter(owner, name, parameters[name]) for name in order}


def value_text(value: object, names: Collection[object] = (), *, is_key: bool = True) -> str:
    """Write one value. The arguments are as in `parameters_text`."""
    return _Writer(is_key, frozenset(map(str, names))).text(value)


def splitter_text(splitter: object) -> str:
    """Write a splitter with its parameters, which it keeps as attributes of the same names."""
    declared = inspect.signature(type(splitter).__init__).parameters
    parameters = {name: getattr(splitter, name) for name in declared if hasattr(splitter, name)}
    texts = parameters_text(dict(sorted(parameters.items())), splitter, is_key=False)
    arguments = ", ".join(f"{name}={text}" for name, text in texts.items())
    return f"{type(splitter).__name__}({arguments})"


def stated_parameters(estimator: BaseEstimator) -> dict[str, object]:
    try:
        return dict(estimator.get_params(deep=False))
    except (AttributeError, TypeError):  # a frozen model need not follow scikit-learn's rules
        return {}


def _is_from_library(code: object) -> bool:
    return str(getattr(code, "__module__", "")).partition(".")[0] in _LIBRARIES


def _documented_words(owner: object) -> frozenset[str]:
    """Return the words that a library quotes in this function's or class's docstring."""
    sources = [owner] if inspect.isroutine(owner) else type(owner).__mro__
    docstrings = [each.__doc__ or "" for each in sources if _is_from_library(each)]
    return _quoted_words(" ".join(docstrings)).union(_UNDOCUMENTED_DEFAULTS)


@functools.cache  # the libraries' docstrings are long, and every report reads the same few
def _quoted_words(text: str) -> frozenset[str]:
    return frozenset(_QUOTED_WORD.findall(text))


@dataclass(frozen=True)
class _Writer:
    is_key: bool
    names: frozenset[str]
    options: frozenset[str] = frozenset()
    """The documented words of the object whose parameter is being written."""
    shows_all: bool = False
    shows_keys: bool = False
    masks_numbers: bool = False

    def parameter(self, owner: object, name: str, value: object) -> str:
        # A subclass with an __init__ of its own may mean anything by a parameter's name.
        is_known = _is_from_library(owner if inspect.isroutine(owner) else type(owner).__init__)
        writer = replace(
            self,
            options=_documented_words(owner),
            shows_all=name == "response_method" or (is_known and name in _OPTION_PARAMETERS),
            shows_keys=is_known and name in _KEYED_BY_PARAMETER,
            masks_numbers=False,
        )
        return writer.under(name).text(value)

    def under(self, name: object) -> _Writer:
        """Return the writer for the value of a parameter, or of a dict's key."""
        words = {word.lower() for word in _WORD_OF_NAME.findall(str(name))}
        is_credential = bool(words & _CREDENTIALS) and name not in self.names
        return replace(self, masks_numbers=True) if is_credential else self

    def text(self, value: object) -> str:
        if isinstance(value, np.generic):
            value = value.item()
        if self.is_key and isinstance(value, pd.Series):
            value = dict(value.items())
        if self.masks_numbers and isinstance(value, Number) and not isinstance(value, bool):
            return _MASKED_NUMBER
        if self.is_key and isinstance(value, Real) and not isinstance(value, bool):
            return repr(float(value)).removesuffix(".0")  # -9 and -9.0 are one value
        if isinstance(value, Enum):
            return f"{type(value).__name__}.{value.name}"
        if isinstance(value, str):
            is_shown = self.shows_all or not value or value in self.names or value in self.options
            return repr(value) if is_shown else self._masked(value)
        if value is None or isinstance(value, Number | range):
            return repr(value)
        if isinstance(value, Mapping | list | tuple | set | frozenset):
            return self._collection(value)
        if self.is_key and isinstance(value, functools.partial):
            writer = replace(self, options=_documented_words(value.func), shows_keys=True)
            return self.text(value.func) + writer.text([*value.args, value.keywords])
        if inspect.isroutine(value) or inspect.isclass(value):
            return self._function(value)
        if hasattr(value, "get_params"):
            return self._estimator(value)
        return self._object(value)

    def _masked(self, text: str) -> str:
        if not self.is_key:
            return "<text>"
        digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
        return f"<text {digest[:_MASK_DIGEST_LENGTH]}>"

    def _collection(self, values: Collection[object]) -> str:
        is_table = bool(values) and all(isinstance(item, list) for item in values)
        if not self.is_key and (is_table or len(values) > _MOST_ITEMS):
            return f"<{type(values).__name__} of {len(values):,} items>"
        if isinstance(values, Mapping):
            of_keys = replace(self, shows_all=self.shows_keys)
            of_items = replace(self, shows_keys=False)
            items = [
                f"{of_keys.text(key)}: {of_items.under(key).text(item)}"
                for key, item in values.items()
            ]
        else:
            items = [self.text(item) for item in values]
        if _is_named_step(values):
            items[0] = repr(next(iter(values)))
        if isinstance(values, Mapping | set | frozenset):
            return f"{{{', '.join(sorted(items))}}}"
        if isinstance(values, tuple) and not self.is_key:
            return f"({', '.join(items)})"
        return f"[{', '.join(items)}]"

    def _function(self, function: object) -> str:
        name = getattr(function, "__name__", type(function).__name__)
        if name != "<lambda>" or not self.is_key:
            return name
        # Every lambda has this name, so its code must tell it from the others.
        code = function.__code__  # type: ignore[attr-defined]
        constants = [constant for constant in code.co_consts if not inspect.iscode(constant)]
        digest = hashlib.sha256(code.co_code + repr((constants, code.co_names)).encode())
        return f"lambda {digest.hexdigest()[:_DIGEST_LENGTH]}"

    def _estimator(self, estimator: BaseEstimator) -> str:
        """Readers get only the parameters that differ from the defaults."""
        kind, parameters = type(estimator), stated_parameters(estimator)
        texts = {name: self.parameter(estimator, name, value) for name, value in parameters.items()}
        if self.is_key:
            items = sorted(f"{name!r}: {text}" for name, text in texts.items())
            return f"{kind.__name__}{{{', '.join(items)}}}"
        declared = inspect.signature(kind.__init__).parameters
        changed = []
        for name, value in parameters.items():
            default = declared[name].default if name in declared else inspect.Parameter.empty
            if isinstance(value, str) or texts[name] == _MASKED_NUMBER:  # masked ones read alike
                is_default = value == default
            else:
                is_default = texts[name] == self.parameter(estimator, name, default)
            if not is_default:
                changed.append(f"{name}={texts[name]}")
        return f"{kind.__name__}({', '.join(changed)})"

    def _object(self, value: object) -> str:
        kind = type(value).__name__
        if hasattr(value, "shape"):
            if self.is_key:
                return f"{kind} {str(joblib.hash(value))[:_DIGEST_LENGTH]}"
            return f"<{kind} of shape {value.shape}>"
        if value is pd.NA or value is pd.NaT:
            return repr(value)
        if not self.is_key:
            return f"<{kind}>"  # its repr could show anything
        if type(value).__repr__ is object.__repr__:
            return kind
        return f"{kind} {self._masked(' '.join(repr(value).split()))}"


def _is_named_step(values: Collection[object]) -> bool:
    """Whether it is ``(name, step, ...)``, as in a Pipeline or a ColumnTransformer."""
    if not isinstance(values, tuple) or len(values) < 2 or not isinstance(values[0], str):
        return False
    if isinstance(values[1], str):
        return values[1] in ("drop", "passthrough")
    return hasattr(values[1], "get_params")
