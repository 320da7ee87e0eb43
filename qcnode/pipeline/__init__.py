"""The durable work that takes an image from the spool to a report in the archive."""
