"""The textbook algorithms. Each module has a `search(start, output)`, and is loaded only when asked for."""
