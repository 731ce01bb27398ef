"""Python on this machine: interpreters, virtual environments and the running Harnest."""
