"""Speaking DICOM: the listener, the sender, queries, commitment and DICOMweb."""
