"""Makes a building in Matterport3D's layout from the user's own panoramas."""
