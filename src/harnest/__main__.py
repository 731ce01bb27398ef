from harnest.entrypoints.cli import main

main()
