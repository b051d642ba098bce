import sys

from benchmarks.paper import main

if __name__ == "__main__":
    sys.exit(main())
