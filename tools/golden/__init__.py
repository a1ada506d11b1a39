"""Asks TensorFlow for the answers that the tests of internal/golden compare with. See README.md."""
