"""An interrupt may land at any moment of a block's setting up and clearing away."""

from tests.support.kernel import Kernel

STORM = """
import os, random, signal, sys, threading, time
from agentkernel.models.parsing import Block
from agentkernel.world.kernel import LocalKernel

strays, stdout, chance = [], sys.stdout, random.Random(0)
threading.excepthook = lambda failure: strays.append(repr(failure.exc_value))
blocks = [[Block("python", "1")], [Block("python", "import asyncio\\nawait asyncio.sleep(0)")]]
LocalKernel({}).run(blocks[1], 5, len)
threads = set(threading.enumerate())
for number in range(200):
    timer = threading.Timer(chance.random() / 300, os.kill, (os.getpid(), signal.SIGINT))
    try:
        timer.start()
        end = time.monotonic() + 0.5  # Python drops an interrupt that lands in a finaliser
        while time.monotonic() < end and not LocalKernel({}).run(blocks[number % 2], 5, len).interrupted:
            pass
    except KeyboardInterrupt:
        pass
for thread in set(threading.enumerate()) - threads:
    thread.join(1)
"""


def test_interrupts_leave_no_thread_to_print_a_traceback(tmp_path):
    kernel = Kernel(tmp_path)
    try:
        assert kernel.run(STORM).error is None
        assert kernel.value("strays") == []
    finally:
        kernel.close()
