"""The commands that the wheel installs. The name that one is called by selects it."""

import os
import signal
import sys

from . import _native


def main() -> int:
    """Runs the command line in this process."""
    # The command handles Ctrl-C itself. Python would add a traceback.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    collector = os.path.join(os.path.dirname(os.path.abspath(__file__)), "librocpd_collector.so")
    if os.path.exists(collector):
        os.environ.setdefault("ROCPD_COLLECTOR", collector)
    return _native.run(sys.argv)


if __name__ == "__main__":
    sys.argv[0] = "rocpd"
    sys.exit(main())
