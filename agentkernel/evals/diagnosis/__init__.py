"""`resample` and `blame`, which fork a run to find where it went wrong."""
