"""The services. Each operation is written once here, with its permission checks and its errors."""
