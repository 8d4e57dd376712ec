"""Running tasks through joblib, with a progress bar on long work."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

import joblib
from sklearn import config_context, get_config

from .cluster import active_client, fetched, off_the_cluster, upload

T = TypeVar("T")
_QUIET_SECONDS = 2.0


@dataclass(frozen=True)
class Workers:
    """How to run work: on how many workers, and whether to show progress."""

    n_jobs: int | None = None
    verbose: bool | str = False

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (not hasattr(self.n_jobs, "__index__") or self.n_jobs == 0):
            raise ValueError(f"n_jobs must be None or a non-zero integer; got {self.n_jobs!r}.")
        if self.verbose != "auto" and not isinstance(self.verbose, int):
            raise ValueError(f"verbose must be 'auto', True or False; got {self.verbose!r}.")

    @property
    def count(self) -> int:
        with joblib.parallel_config(prefer="threads"):
            return joblib.effective_n_jobs(self._requested())

    @property
    def chunks(self) -> int:
        """How many pieces to cut work into. Each costs a worker process its set-up again."""
        return 4 * self.count if self._in_other_processes() else 32 * self.count

    def _requested(self) -> int | None:
        if self.n_jobs is not None:
            return self.n_jobs
        return joblib.parallel.get_active_backend()[1] or None

    def _in_other_processes(self) -> bool:
        backend = joblib.parallel.get_active_backend(prefer="threads")[0]
        return not getattr(backend, "supports_sharedmem", False)

    def share(self, value: object) -> Any:
        """Return a task argument for ``value``. On Dask it is sent now, once."""
        client = active_client()
        return value if client is None or self.count == 1 else upload(client, value)

    def map(self, function: Callable[..., T], tasks: Sequence[tuple], label: str) -> list[T]:
        """Call ``function(*task)`` for each task on joblib's backend (threads by default)."""
        gate, config = _Gate(), get_config()
        results: list[T] = []
        # A task goes as one tuple: joblib would scatter a large argument to a single Dask worker.
        calls = (joblib.delayed(_run)(gate, config, function, task) for task in tasks)
        with self.progress(len(tasks), label) as advance, gate:
            backend = joblib.parallel.get_active_backend(prefer="threads")[0]
            # Without a generator, as on "multiprocessing", the bar moves only at the end.
            can_stream = getattr(backend, "supports_return_generator", False)
            parallel = joblib.Parallel(
                self._requested(),
                prefer="threads",
                return_as="generator" if can_stream else "list",
                batch_size=1,
            )
            for result in parallel(calls):
                results.append(result)
                advance(1)
        return results

    def threads(self, function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
        """Call ``function`` on each item in this process, for work that shares arrays."""
        count = min(self.count, joblib.cpu_count(), len(items)) if len(items) > 1 else 1
        if count == 1:
            with off_the_cluster():
                return [function(item) for item in items]
        gate, config = _Gate(), get_config()
        with ThreadPoolExecutor(count) as pool, gate:
            return list(pool.map(lambda item: _run(gate, config, function, (item,)), items))

    @contextmanager
    def progress(self, total: int, label: str) -> Iterator[Callable[[int], Any]]:
        """Yield a function that advances a bar. In "auto" mode it appears after two seconds."""
        if not (_someone_is_watching() if self.verbose == "auto" else self.verbose):
            yield lambda steps: None
            return
        from tqdm import tqdm

        delay = _QUIET_SECONDS if self.verbose == "auto" else 0
        with tqdm(total=total, desc=label, delay=delay, leave=False) as bar:
            yield bar.update


SERIAL = Workers(1)


class _Gate:
    """On leaving, waits for the tasks running in this process and lets no new one start.

    joblib abandons its threads on an error or Ctrl-C; this keeps them from working on.
    """

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.running = 0
        self.closed = False
        self.outer = _current_gate.get()  # that of the task which started these, if any

    def __reduce__(self) -> tuple:
        return _Gate, ()

    def __enter__(self) -> None:
        return None

    def __exit__(self, *error: object) -> None:
        with self.changed:
            self.closed = True
            self.changed.wait_for(lambda: self.running == 0)


_current_gate: ContextVar[_Gate | None] = ContextVar("gate", default=None)


class _Abandoned(BaseException):
    """Ends a task whose result nobody waits for. Like Ctrl-C, it passes ``except Exception``."""


def stop_if_abandoned() -> None:
    """Call this between pieces of long work: Ctrl-C itself reaches only the main thread."""
    gate = _current_gate.get()
    while gate is not None:
        if gate.closed:
            raise _Abandoned
        gate = gate.outer


def _run(gate: _Gate, config: dict, function: Callable[..., Any], task: tuple) -> Any:
    with gate.changed:
        if gate.closed:
            return None
        gate.running += 1
    token = _current_gate.set(gate)
    try:
        with config_context(**config), off_the_cluster():  # both settings are per thread
            return function(*map(fetched, task))
    except _Abandoned:
        if not gate.closed:  # an outer task was abandoned, and must end too
            raise
        return None
    finally:
        _current_gate.reset(token)
        with gate.changed:
            gate.running -= 1
            gate.changed.notify_all()


def _someone_is_watching() -> bool:
    ipython = sys.modules.get("IPython")
    in_notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
    return in_notebook or bool(getattr(sys.stderr, "isatty", bool)())
