"""The `%%agent` and `%agent` magics. The command line imports `arguments`, so this file imports nothing."""
