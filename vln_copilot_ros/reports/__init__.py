"""What a run did, step by step: its trace on disk, and the pages and drawings made of that."""
