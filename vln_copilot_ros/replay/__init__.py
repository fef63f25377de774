"""What would be decided on a bag, without driving again."""
