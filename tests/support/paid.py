"""A default model for real kernels, whose replies may be reused. It leaves no variable in the notebook."""

import re

import agentkernel as ak
from agentkernel.models.specs import set_default
from tests.support.scripts import Script, block, text_of

calls = []


class Paid(ak.Scripted):
    name, reusable = "paid", True


def take_calls():
    count = len(calls)
    calls.clear()
    return count


def reply(request):
    """The code is the next of those in CODE for the task, or else a message."""
    calls.append(request.purpose)
    text = text_of(request)
    task = re.findall(r"^Task: (.*)", text, re.MULTILINE)[-1]
    tries = CODE.get(task, [])
    code = block(tries[min(text.count("\nError:"), len(tries) - 1)]) if tries else "No code is needed."
    return Script(code=code)(request)


CODE = {
    "Add it up": ["result = df.x.sum()\nprint(result)"],
    "What is the total?": ["total = df.x.sum()\nprint(total)"],
    "Now the squares": ["result = total = (df.x**2).sum()\nsquares = df**2\nprint(result)"],
    "Now by month": ["by_month = df.groupby('month').x.sum().reset_index()\nprint(by_month)"],
    "Add a column": ["df['y'] = df.x * 2"],
    "Drop the largest": ["df = df[df.x < 9]"],
    "Save it": ["df.to_csv('out.csv')"],
    "Plot it": ["import matplotlib.pyplot as plt\nfig, ax = plt.subplots()\nax.plot(df.x)\nplt.show()"],
    "Group it": ["groups = df.groupby('month')\nrows = (row for row in df.x)\nprint(len(groups))"],
    "Try twice": ["print(df.z)", "print(df.x.max())"],
    "Use scale and shop": ["print(scale(shop.price))"],
    "Apply the rate": ["print(rates[-1] > 0)"],
}

set_default(Paid(reply))
