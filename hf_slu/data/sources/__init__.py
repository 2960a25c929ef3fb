"""Where data files come from: directories, archives, pipes, the Hub and built-in corpora."""
