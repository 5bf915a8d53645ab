"""The studies and claims of Jeanmougin et al. 2010."""
