"""Turns laser scans and depth images into occupancy grids, waypoints and scan matches."""
