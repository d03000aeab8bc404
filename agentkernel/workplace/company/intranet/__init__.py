"""The company's web pages, and its git over HTTP."""
