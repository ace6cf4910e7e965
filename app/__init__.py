"""The service: settings, job specs, storage, the HTTP API and the command line."""
