"""Live views of a run in a cell: the widget, the manual model's form, and the outputs saved with them."""
