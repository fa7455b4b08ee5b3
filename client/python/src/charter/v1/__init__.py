"""The generated messages and service stubs of the API."""
