"""The inputs that are small enough to hold in memory: spend, lift tests, identities and rates."""
