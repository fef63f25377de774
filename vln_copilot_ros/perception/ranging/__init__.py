"""From laser scans and depth images to occupancy grids, waypoints and scan matches."""
