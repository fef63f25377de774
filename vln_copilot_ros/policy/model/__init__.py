"""The DUET network: its layers, its heads and its inputs."""
