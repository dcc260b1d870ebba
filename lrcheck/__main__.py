"""`python -m lrcheck`."""

from lrcheck.cli import main

raise SystemExit(main())
