"""Writes a group of variables as one pickle."""

import io
import pickle
from collections import Counter
from collections.abc import Mapping
from typing import Any

from agentkernel.core.store.chunks import Chunks
from agentkernel.world.variables.blobs import INLINE_BYTES, Blob, inline_buffer
from agentkernel.world.variables.recipe import Kind, Recipe
from agentkernel.world.variables.stable_memo import with_stable_memo
from agentkernel.world.variables.survey import Survey


class GroupPickle:
    """Made whole before any of it is stored, so that nothing of a refused value reaches a chunk."""

    def __init__(self, values: Mapping[str, object], survey: Survey) -> None:
        stream = io.BytesIO()
        pickler = _Pickler(stream, values, survey)
        pickler.dump(with_stable_memo(values))
        self._memo = pickler.memo
        self._blobs = [survey.reducer.blobs.of(stream.getvalue(), pickled=True), *pickler.blobs]
        self.keys = list(self._blobs[0].keys)
        """The chunks of the pickle itself, in order."""

    def numbers(self, ids: set[int]) -> dict[int, int]:
        """The number that each of these objects has in the pickle."""
        memo = self._memo.copy()
        return {address: memo[address][0] for address in ids & memo.keys()}

    def store(self, chunks: Chunks) -> tuple[str, ...]:
        pieces = {key: piece for blob in self._blobs for key, piece in blob.pieces()}
        chunks.put_all(pieces)
        return tuple(pieces)


class _Pickler(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, values: Mapping[str, object], survey: Survey) -> None:
        super().__init__(stream, protocol=5)
        self.blobs: list[Blob] = []
        self._survey = survey
        self._recipe = survey.reducer.recipe
        views = {recipe: base for name in values for recipe, base in survey.digests[name].views.items()}
        users = Counter(map(id, views.values()))
        # A view that is alone on its base is stored without the rest of it.
        self._bases = {recipe: base for recipe, base in views.items() if users[id(base)] > 1}

    def reducer_override(self, obj: Any) -> Any:
        if type(obj) is Blob:
            if len(obj.data) < INLINE_BYTES:
                return list, ((bytes(obj.data),),)
            self.blobs.append(obj)
            return list, (obj.keys,)
        recipe = self._recipe(obj)
        if recipe.call is None:
            return NotImplemented
        if recipe.array is not None:
            recipe = self._as_view(obj, recipe) or recipe
        args = recipe.args
        if type(obj).__name__ == "Buffer" and type(obj).__module__ == "pyarrow.lib":
            args = tuple(map(inline_buffer, args))
        if recipe.kind is Kind.CLASS:
            args = (self._survey.tags.get(id(obj), str(id(obj))), *args)
        items = None if recipe.items is None else iter(recipe.items)
        pairs = None if recipe.pairs is None else iter(recipe.pairs)
        return recipe.call, args, recipe.state, items, pairs, recipe.fill

    def _as_view(self, obj: object, recipe: Recipe) -> Recipe | None:
        from agentkernel.world.variables.arrays import view_recipe

        base = self._bases.get(recipe)
        return None if base is None or base is obj else view_recipe(recipe.array, base)
