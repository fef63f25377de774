"""The console: a web page on which the owner talks to the robot, and watches it."""
