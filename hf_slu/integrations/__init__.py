"""Import hooks for other libraries, and every patch of one."""
