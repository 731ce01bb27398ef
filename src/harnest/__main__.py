from harnest.entrypoints.programs import harnest

harnest()
