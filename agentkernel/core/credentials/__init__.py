"""Finding credentials in text, values and files. `core.secrets` remembers and hides what is found."""
