"""The studies and claims of Hirakawa et al. 2008."""
