"""Starting nodes, from launch files or as child processes, and checking a robot."""
