"""What authors declare. Declarations are inert: they connect to nothing."""
