"""Affymetrix CEL files, chip definitions and RMA."""
