import gc
import os
import sys


def main() -> None:
    # At Python's own 700, searching the libraries' objects for garbage takes a tenth of a report's time.
    gc.set_threshold(20_000)
    # The matrices are small. On a busy computer, NumPy's threads wait for each other and a fit takes ten times as long.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The import is inside, so that Ctrl-C during start-up ends as quietly as later on.
    try:
        from turgor import cli

        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        # Else Python searches all that was imported for garbage as it exits: a tenth of a short run.
        gc.freeze()


if __name__ == "__main__":
    main()
