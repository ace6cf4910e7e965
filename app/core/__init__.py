"""Settings, errors and logs, which every other part of the service uses."""
