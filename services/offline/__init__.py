"""Work that a command does once and then ends: runs, inspections, fits, evaluations and sweeps."""
