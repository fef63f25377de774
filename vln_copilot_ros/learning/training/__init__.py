"""The policy's trainer: recipes, sampling, rollouts, losses and optimizers."""
