"""The service: settings, job specs, storage, the HTTP API and the command line."""

__version__ = "0.1.0"
