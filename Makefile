SHELL := /bin/bash
ACTIVATE := source .venv/bin/activate &&

# Libraries are installed uncompiled. With this set, every node would compile them anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup renderer browser demo lint docs test test-jetson

setup:
	@tools/setup.sh

renderer:
	@tools/renderer.sh

browser:
	@tools/browser.sh

demo: setup renderer
	$(ACTIVATE) vln-copilot demo

lint: setup
	$(ACTIVATE) ruff check . && ruff format --check . && mypy

# Builds the manual into site/. A broken link or anchor fails it.
docs: setup
	$(ACTIVATE) mkdocs build --strict

test: lint docs renderer browser
	$(ACTIVATE) OMP_NUM_THREADS=1 python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder --durations=10

# The ROS-free tests under Python 3.10 with NumPy 1.x, which is what a Jetson has.
test-jetson: renderer
	tools/test_jetson.sh
