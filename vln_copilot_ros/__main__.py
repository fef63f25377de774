"""`python -m vln_copilot_ros` is `vln-copilot`."""

from vln_copilot_ros.cli.main import main

raise SystemExit(main())
