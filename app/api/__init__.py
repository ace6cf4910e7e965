"""The HTTP API: one thin router a resource."""
