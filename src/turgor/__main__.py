import sys


def main() -> None:
    # The import is inside, so that Ctrl-C during start-up ends as quietly as later on.
    try:
        from turgor import cli

        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
