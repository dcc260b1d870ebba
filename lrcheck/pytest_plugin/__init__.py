"""`pytest --lrcheck TARGET`.

pytest imports this in every project that has lrcheck installed. So it only declares the options,
and imports nothing more until `--lrcheck` is given.
"""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("lrcheck", "logistic regressions and derivations").addoption
    add(
        "--lrcheck",
        action="append",
        metavar="TARGET",
        help="verify a file, notebook, folder, module or derivation; may be repeated",
    )
    add("--lrcheck-strict", action="store_true", help="fail fragile code too")
    add("--lrcheck-exclude", action="append", metavar="PATTERN", help="a folder's files to omit")
    add("--lrcheck-seed", type=int, metavar="N", help="varies the generated inputs")
    add("--lrcheck-examples", type=int, metavar="N", help="generated inputs for each property")
    add("--lrcheck-timeout", type=float, metavar="SECONDS", help="time for each file")
    add("--lrcheck-memory", type=float, metavar="MB", help="memory for each file")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("lrcheck") and not config.getoption("help"):
        from lrcheck.pytest_plugin.collection import Plugin

        config.pluginmanager.register(Plugin(config), "lrcheck-run")
