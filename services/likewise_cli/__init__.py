"""The command line, and the one place that wires the services together."""

import sys

if sys.platform == "win32":
    sys.exit("Likewise does not run on Windows. Install it in WSL: https://aka.ms/wsl")
