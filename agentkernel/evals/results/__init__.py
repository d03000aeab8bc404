"""An evaluation's results: tables, statistics, plots and exports."""
