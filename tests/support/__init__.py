"""What the tests of the real binary stand on. tests/README.md describes it."""
