import sys

from benchmarks.ingest import main

if __name__ == "__main__":
    sys.exit(main())
