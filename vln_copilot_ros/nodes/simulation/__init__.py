"""The topics behind `house_sim`, `sim_bridge` and `bag_bridge`."""
