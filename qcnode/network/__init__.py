"""Speaking DICOM: the listener and the sender."""
