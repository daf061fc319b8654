"""``python -m yaniv_train`` is the ``yaniv`` command."""

import sys

from yaniv_train.cli import main

if __name__ == "__main__":
    sys.exit(main())
