"""A simulated month of requests in houses that change, with a restart each morning."""
