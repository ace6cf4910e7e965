"""The service: settings, job specs, storage, the HTTP API and the command line."""

__version__ = "0.2.0"
