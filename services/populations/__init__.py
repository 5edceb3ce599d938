"""What people change: animals, collars, groups, zones and alerts."""
