"""What tasks need in order to run safely on a Dask cluster."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import joblib

_CONFIG_LOCK = threading.Lock()


def active_client() -> Any:
    """The Dask client behind joblib's backend, or None."""
    return getattr(joblib.parallel.get_active_backend()[0], "client", None)


def off_the_cluster() -> AbstractContextManager:
    """Keep a model's own joblib calls, such as a ColumnTransformer's, in this process.

    A task that waits on the cluster gives up its worker's thread. If it holds a lock meanwhile,
    the task that takes the thread can block on that lock, and neither ever ends.
    """
    if active_client() is None:
        return nullcontext()
    return joblib.parallel_config(backend="threading", n_jobs=1)


def upload(client: Any, value: object) -> Any:
    """Send ``value`` once, and return a future for it.

    It goes in the task graph, so the scheduler can hand it out again. Scattered data dies with its
    worker, even after a broadcast: Dask's memory manager drops the spare copies.
    """
    import dask

    with _large_on_purpose():
        return client.compute(dask.delayed(value, pure=False, traverse=False))


def compute_all(tasks: Sequence[Any]) -> list[Any]:
    """Run Dask's delayed tasks on its current scheduler. Their graph may hold a large model."""
    import dask

    client = _default_client()
    if client is None:
        return list(dask.compute(*tasks))
    with _large_on_purpose():
        futures = client.compute(list(tasks))
    return client.gather(futures)


def _default_client() -> Any:
    """The client that Dask would compute on, or None if it would use a local scheduler."""
    import dask.base

    owner = getattr(dask.base.get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "gather") else None


@contextmanager
def _large_on_purpose() -> Iterator[None]:
    import dask

    threshold = {"distributed.admin.large-graph-warning-threshold": sys.maxsize}
    with _CONFIG_LOCK, dask.config.set(threshold):
        yield


def fetched(argument: Any) -> Any:
    """The value of a task's argument.

    Workers get values in place of futures. But once a cluster is down to one worker, joblib runs
    the tasks in the calling process, futures and all.
    """
    future = getattr(sys.modules.get("distributed"), "Future", ())
    return argument.result() if isinstance(argument, future) else argument
