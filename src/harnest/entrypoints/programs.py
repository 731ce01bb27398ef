"""The installed programs. Each is ready for Ctrl-C before it imports its command line."""

from harnest.entrypoints import interrupts


def harnest() -> None:
    """Run the `harnest` program."""
    interrupts.silence()
    from harnest.entrypoints.cli import main

    main()


def harness() -> None:
    """Run the `harness` program."""
    interrupts.silence()
    from harnest.entrypoints.harness import main

    main()
