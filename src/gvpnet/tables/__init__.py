"""Files as people save them, read into typed frames that remember where each cell stood."""
