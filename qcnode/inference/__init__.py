"""Finding, versioning and running models."""
