"""The test harness. tests/conftest.py offers its parts as fixtures."""
