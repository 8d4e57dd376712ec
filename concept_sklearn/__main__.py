"""``python -m concept_sklearn`` is the command ``concept-sklearn``."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
