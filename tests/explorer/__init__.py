"""A package, so that its browser closes when its tests end."""
