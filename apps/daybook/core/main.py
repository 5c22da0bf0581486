"""Daybook's entry. Python compiles this file at every start, so it only chooses."""

import sys

if sys.argv[1:] == ["hook"]:
    from daybook.hooks.entry import main
else:
    from daybook.cli.main import main

sys.exit(main())
