"""The cascade that finds renal cortex."""
