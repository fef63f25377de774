SHELL := /bin/bash
ACTIVATE := source .venv/bin/activate &&

.PHONY: setup lint test test-jetson

setup:
	@tools/setup.sh

lint: setup
	$(ACTIVATE) ruff check . && ruff format --check . && mypy

test: lint
	$(ACTIVATE) python -m pytest

# The ROS-free tests under Python 3.10 with NumPy 1.x, which is what a Jetson has.
test-jetson:
	tools/test_jetson.sh
