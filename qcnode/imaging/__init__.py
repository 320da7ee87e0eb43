"""DICOM files to stacks with geometry and header facts. Every vendor quirk lives here."""
