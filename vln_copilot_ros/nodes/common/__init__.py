"""What the nodes share: the base node, waits, action calls and heartbeats."""
