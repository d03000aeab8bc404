"""Language models: the protocol, its back ends, and reading their replies."""
