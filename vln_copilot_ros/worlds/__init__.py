"""The worlds in which an agent looks and moves: Matterport3D, a simulated house, photos, bags."""
