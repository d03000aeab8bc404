"""Figures that keep out of pyplot's state. Importing this imports matplotlib."""

import io

from matplotlib.figure import Figure


class Picture(Figure):
    """A plain Figure shows in a notebook only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png")
        return png.getvalue()
