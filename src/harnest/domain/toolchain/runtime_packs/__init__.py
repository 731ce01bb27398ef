"""Runtime packs, images, executables and their launch cache."""
