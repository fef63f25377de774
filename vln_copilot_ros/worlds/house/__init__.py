"""A furnished house from a seed, and a TurtleBot2 in it, simulated by MuJoCo."""

import os
import sys

# MuJoCo chooses its OpenGL back end when it is imported. EGL needs no display.
if sys.platform == "linux":
    os.environ.setdefault("MUJOCO_GL", "egl")
