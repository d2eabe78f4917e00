"""Runs one function over many captures: here, on this machine's cores, or on a Dask cluster."""

import os
import signal
from collections.abc import Callable, Generator, Sequence
from threading import Thread
from typing import TypeVar

from ..common.extras import how_to_install
from ..errors import InputError

_In = TypeVar("_In")
_Out = TypeVar("_Out")
CONNECT_SECONDS = 10
_DIED = "its worker died, again and again, while reading it"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(
    work: Callable[[_In], _Out],
    failed: Callable[[_In, str], _Out],
    items: Sequence[_In],
    jobs: int,
    scheduler: str | None,
) -> Generator[tuple[int, _Out], None, None]:
    """Yield each item's index and result, as they finish.

    `failed` makes the result for an item that cannot be processed.
    """
    if scheduler:
        return _on_dask(work, failed, items, scheduler)
    if min(jobs, len(items)) > 1:
        return _on_cores(work, failed, items, min(jobs, len(items)))
    return ((index, work(item)) for index, item in enumerate(items))


def _start_worker() -> None:
    """Make a worker ignore interrupts, since the parent ends it. The worker also ends if the parent is killed."""
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    Thread(target=end_with_parent, daemon=True).start()


def _on_cores(
    work: Callable[[_In], _Out], failed: Callable[[_In, str], _Out], items: Sequence[_In], jobs: int
) -> Generator[tuple[int, _Out], None, None]:
    """Run the items in a pool of processes.

    One dead worker breaks the whole pool. The items that were running then are tried again one at a time, to find
    the one that kills its worker.
    """
    from concurrent.futures import ProcessPoolExecutor, as_completed
    from concurrent.futures.process import BrokenProcessPool
    from multiprocessing import active_children

    left, suspects, bystanders = dict(enumerate(items)), 0, set(active_children())
    while left:
        turn = list(left)[:1] if suspects else list(left)
        pool = ProcessPoolExecutor(min(jobs, len(turn)), initializer=_start_worker)
        try:
            futures = {pool.submit(work, left[index]): index for index in turn}
            for future in as_completed(futures):
                if not isinstance(future.exception(), BrokenProcessPool):
                    del left[futures[future]]
                    yield futures[future], future.result()
        except BrokenProcessPool:
            pass
        except BaseException:  # an interrupt must not wait for the captures in hand
            for worker in set(active_children()) - bystanders:
                worker.kill()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
        if suspects and turn[0] in left:
            yield turn[0], failed(left.pop(turn[0]), _DIED)
        suspects = suspects - 1 if suspects else 2 * jobs


def _on_dask(
    work: Callable[[_In], _Out], failed: Callable[[_In, str], _Out], items: Sequence[_In], scheduler: str
) -> Generator[tuple[int, _Out], None, None]:
    """Dask itself gives a lost worker's tasks, and the results that it held, to the others."""
    import asyncio

    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise InputError(f"--scheduler needs the fleet extra: {how_to_install('fleet')}") from error
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, asyncio.TimeoutError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS * 6)
        except (TimeoutError, asyncio.TimeoutError) as error:  # one class only from Python 3.11
            raise InputError(
                f"the scheduler at {scheduler} has no worker; start one: dask worker {scheduler}"
            ) from error
        futures = {future: index for index, future in enumerate(client.map(work, items, pure=False))}
        for future in as_completed(futures, loop=client.loop):
            index = futures.pop(future)
            try:
                yield index, future.result()
            except KilledWorker:
                yield index, failed(items[index], _DIED)
            except Exception as error:  # the scheduler was lost, or a worker has no rtpslens
                yield index, failed(items[index], f"the cluster failed: {type(error).__name__}: {error}")
            future.release()
