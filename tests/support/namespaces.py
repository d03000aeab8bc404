"""A namespace with its `Variables`, driven the way that a run drives them."""

from textwrap import dedent

from agentkernel.world.variables import Variables, new_namespace


class VariablesWorld:
    def __init__(self, chunks, code="", namespace=None, **options):
        self.chunks = chunks
        self.namespace = new_namespace() if namespace is None else namespace
        self.part = Variables(self.namespace, chunks, **{"isolated": True, **options})
        self.snapshot, self.restore = self.part.snapshot, self.part.restore
        self.run(code)

    def __getitem__(self, expression):
        with self.part.active():
            return eval(expression, self.namespace)

    def run(self, code):
        with self.part.active():
            exec(dedent(code), self.namespace)

    def fork(self, manifest=None):
        manifest = manifest or self.snapshot()
        fork = VariablesWorld(self.chunks)
        fork.problems = fork.restore(manifest, manifest.keys())
        return fork

    def changed_by(self, code):
        before = self.snapshot()
        self.run(code)
        return changed(before, self.snapshot())

    def roll_back(self, code):
        before = self.snapshot()
        self.run(code)
        after = self.snapshot()
        return self.restore(before, changed(before, after) | relinked(before, after))


def changed(before, after):
    digests = [{(name, entry.digest) for name, entry in manifest.items()} for manifest in (before, after)]
    return {name for name, _ in digests[0] ^ digests[1]}


def relinked(before, after):
    same = before.keys() - changed(before, after)

    def links(entry):
        return {other: link for other, link in entry.detail["links"].items() if other in same}

    return {name for name in same if links(before[name]) != links(after[name])}
