"""Collects concurrent requests into batches for one worker thread."""

import asyncio
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

from ..core.errors import InputError
from ..core.predictor import PredictionOptions, Predictor, Utterance
from ..core.records import Prediction

# Throughput is flat above this size, and a larger batch delays its first request.
MAX_BATCH_SIZE = 128

type Results = list[Prediction | InputError]


class QueueFullError(Exception):
    """Accepting a request would exceed `max_queue_length`."""


class _Request(NamedTuple):
    utterances: Sequence[Utterance]
    options: Mapping[str, Any]
    future: asyncio.Future[Results]


class RequestBatcher:
    """Runs the requests that arrived during one batch as the next batch, so an idle server adds no delay.

    Args:
        predictor: The model.
        default_options: The options that each request's options extend.
        max_queue_length: The maximum number of utterances that are waiting or running.
    """

    def __init__(
        self, predictor: Predictor, default_options: PredictionOptions, max_queue_length: int
    ) -> None:
        self._predictor, self._default_options = predictor, default_options
        self._max_queue_length = max_queue_length
        self._executor = ThreadPoolExecutor(1, "hf-slu-predictor")
        self._queue: deque[_Request] = deque()
        self._worker: asyncio.Task[None] | None = None
        self.queue_length = 0

    async def predict(self, utterances: Sequence[Utterance], options: Mapping[str, Any]) -> Results:
        """Return each utterance's prediction or error. Invalid `options` raise `InputError`."""
        size = max(1, len(utterances))
        if self.queue_length + size > self._max_queue_length:
            raise QueueFullError(f"the queue is full ({self._max_queue_length:,} utterances); retry later")
        request = _Request(utterances, options, asyncio.get_running_loop().create_future())
        self._queue.append(request)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain_queue())
        self.queue_length += size
        try:
            return await request.future
        finally:
            self.queue_length -= size

    async def _drain_queue(self) -> None:
        while self._queue:
            batch = [self._queue.popleft()]
            size = len(batch[0].utterances)
            while self._queue and (size := size + len(self._queue[0].utterances)) <= MAX_BATCH_SIZE:
                batch.append(self._queue.popleft())
            outcomes = await asyncio.get_running_loop().run_in_executor(
                self._executor, self._run_isolated, batch
            )
            for request, outcome in zip(batch, outcomes, strict=True):
                if request.future.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    request.future.set_exception(outcome)
                else:
                    request.future.set_result(outcome)

    def _run_isolated(self, batch: list[_Request]) -> list[Results | Exception]:
        """Run a batch. An exception reaches only the request that causes it, which raises it again."""
        try:
            return self._run_batch(batch)
        except Exception as error:
            if len(batch) == 1:
                return [error]
        return [self._run_isolated([request])[0] for request in batch]

    def _run_batch(self, batch: list[_Request]) -> list[Results | Exception]:
        utterances: list[Utterance] = []
        options: list[PredictionOptions] = []
        for request in batch:
            # Validation runs in this thread because it may index a long list.
            validated = self._predictor.create_options(self._default_options, **request.options)
            utterances += request.utterances
            options += [validated] * len(request.utterances)
        results = iter(self._predictor.predict_each(utterances, options))
        return [list(islice(results, len(request.utterances))) for request in batch]
