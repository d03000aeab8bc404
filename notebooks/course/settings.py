"""The one setting of the course."""

import os

# None plays each lesson's recording. For a live model, name it here and restart the kernel:
# "local" needs no key, and "openai:gpt-5.4-mini" needs OPENAI_API_KEY.
MODEL: str | None = os.environ.get("AGENTKERNEL_COURSE_MODEL") or None
