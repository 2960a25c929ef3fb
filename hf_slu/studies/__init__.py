"""Studies: sets of training runs, with a shared runner and report format."""
