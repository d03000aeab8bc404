"""What actions change: variables, files and the browser."""
