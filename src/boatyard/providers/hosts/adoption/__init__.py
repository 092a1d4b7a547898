"""Taking over a cluster that runs already, and telling who owns one."""
