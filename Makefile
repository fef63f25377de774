SHELL := /bin/bash
ACTIVATE := source .venv/bin/activate &&

# Libraries are installed uncompiled. With this set, every node would compile them anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup renderer browser llama demo lint docs test test-jetson

setup:
	@tools/setup.sh

renderer:
	@tools/renderer.sh

browser:
	@tools/browser.sh

llama:
	@tools/llama.sh

demo: setup renderer
	$(ACTIVATE) vln-copilot demo

lint: setup
	$(ACTIVATE) ruff check . && ruff format --check . && mypy

# Builds the manual into site/. A broken link or anchor fails it.
docs: setup
	$(ACTIVATE) mkdocs build --strict

test: renderer browser
	tools/test.sh

# The part of `test` that runs on a Jetson's Python 3.10 and NumPy 1.x, with Jazzy's rclpy.
test-jetson: renderer
	tools/test_jetson.sh
