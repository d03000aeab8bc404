"""`ak.Bridge`: any agent that speaks OpenAI's chat API, as a run.

The agent works on a thread of its own (`agent`), and calls a `server` on loopback. A step (`context`) lets
it work up to its next call, and asks the model. The agent gets that reply only when the next step begins.
To fork or resume, the world is rewound and the agent is run again over the stored replies (`replay`).
"""
