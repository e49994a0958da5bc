import asyncio
import threading
import time

import pytest

from storygen.backends.embedded.batching import Batcher


def doubling(batches):
    def work(numbers):
        batches.append(numbers)
        yield from reversed([(position, 2 * number) for position, number in enumerate(numbers)])

    return work


def test_requests_that_trickle_in_share_a_batch_up_to_its_size():
    batches = []

    async def main():
        batcher = Batcher(doubling(batches), 4, 0.5)

        async def late(number):
            await asyncio.sleep(number / 100)
            return await batcher.submit(number)

        return await asyncio.gather(*map(late, range(6)))

    assert asyncio.run(main()) == [0, 2, 4, 6, 8, 10]
    assert batches == [[0, 1, 2, 3], [4, 5]]


def test_a_patient_batcher_waits_for_what_a_busy_one_leads_to():
    batches = []

    def slow(numbers):
        time.sleep(0.7)
        yield from enumerate(numbers)

    async def main():
        writer, judge = Batcher(doubling(batches), 4, 0.5), Batcher(slow, 4, 0.001)

        async def judged_first():
            return await writer.submit(await judge.submit(2))

        await asyncio.gather(writer.submit(1), judged_first())

    asyncio.run(main())
    assert batches == [[1, 2]]


def test_an_error_reaches_its_batch_and_no_later_one():
    async def main():
        batcher = Batcher(lambda numbers: ((place, 1 / n) for place, n in enumerate(numbers)), 1, 0.001)
        with pytest.raises(ZeroDivisionError):
            await batcher.submit(0)
        return await batcher.submit(2)

    assert asyncio.run(main()) == 0.5


@pytest.mark.parametrize("cancel_first", [False, True])
def test_cancelling_or_closing_ends_a_running_batch(cancel_first):
    started, ended = threading.Event(), threading.Event()

    async def main():
        def endless(_):
            started.set()
            try:
                while True:
                    batcher.stop_if_abandoned()
                    time.sleep(0.005)
            finally:
                ended.set()

        batcher = Batcher(endless, 1, 0.001)
        running, queued = (asyncio.create_task(batcher.submit(number)) for number in (1, 2))
        await asyncio.to_thread(started.wait, 10)
        if cancel_first:
            running.cancel()
            queued.cancel()
            assert await asyncio.to_thread(ended.wait, 10)
        await asyncio.wait_for(batcher.close(), 10)
        assert ended.is_set() and running.cancelled() and queued.cancelled()

    asyncio.run(main())
