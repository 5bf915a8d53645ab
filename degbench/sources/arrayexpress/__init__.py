"""ArrayExpress records, in the MAGE-TAB format."""
