"""A scripted team for tests that steer a run from outside the kernel."""

import time
from pathlib import Path

import agentkernel as ak
from agentkernel.models.specs import set_default
from tests.support.scripts import Script, block

HOSTILE = (
    "<script>window.hacked = 1</script> <img src='http://pictures.test/a.png' onerror='window.hacked = 1'> "
    "![b](http://pictures.test/b.png) [c](javascript:window.hacked=1) costs $5 or $6"
)
CODE = f"""\
import matplotlib.pyplot as plt
from IPython.display import HTML, display
total = 6 * 7
plt.plot([1, total])
display(HTML({HOSTILE!r}))
print({HOSTILE!r})"""


def install(gate="gate"):
    """Make it the default model. Its code reply goes on streaming until the file `gate` exists."""

    def code(request):
        while not Path(gate).exists():
            request.on_text("Still thinking")
            time.sleep(0.05)
        return block(CODE)

    script = Script(code=code, answer=f"It is **this**. {HOSTILE}")
    set_default(ak.Scripted(script))
    return script
