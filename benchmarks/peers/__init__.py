"""Our team and `ak.Solo` beside smolagents, AutoGen or an earlier commit, on the same everyday requests.

python -m benchmarks.peers [--systems team solo smolagents autogen a9a4eeb] [--requests N] [--seconds N]

The requests are the first of each kind in the held-out half, less the follow-up, since a bridged agent keeps
no conversation. Each system has a process of its own, loads the same model, and warms it on a sum.

The same for all:
- The model and its engine, with its prompt cache and constrained JSON. An earlier commit has its own engine.
- The notebook, with the user's variables, files and tools, on which each system's code runs directly. The
  peers run through `ak.Bridge`, and their task carries what our team is told about the notebook.
- The checks and the limit of seconds. A request that runs out of time is wrong, and counts in the medians.

Not the same:
- Our prompts were tuned with this model on other requests of these kinds. The peers' prompts are as shipped,
  and were made for large models, about which this says nothing. `systems.py` has their few settings.
- Our team adds what its rules find, such as a named file's columns and how to convert a date held as text.
- Our code waits for approval of what cannot be undone. Theirs does not, so they run under bubblewrap.
"""
