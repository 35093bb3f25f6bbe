"""The crash campaign: `make chaos`."""
