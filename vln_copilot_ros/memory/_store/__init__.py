"""The parts of a `MapStore`, each of which reads and writes some of its tables."""
