"""Records as rclpy messages and RViz markers."""
