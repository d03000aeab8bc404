"""What actions change: variables, files, databases, the browser and the desktop."""
