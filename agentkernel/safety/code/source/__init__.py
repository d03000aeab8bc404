"""Reading Python source for its effects, before it runs."""
