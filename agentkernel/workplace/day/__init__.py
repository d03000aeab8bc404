"""Digital employees with many tasks at once: the CORPGEN driver. Start at workday.py, then program.py."""

from agentkernel.workplace.day.employee import Employee
from agentkernel.workplace.day.generator import work_tasks
from agentkernel.workplace.day.scripts import rehearsal
from agentkernel.workplace.day.tasks import WorkTask
from agentkernel.workplace.day.workday import Workday

__all__ = ["Employee", "WorkTask", "Workday", "rehearsal", "work_tasks"]
