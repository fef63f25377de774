"""A building of which one has panoramas, laid out as Matterport3D is."""
