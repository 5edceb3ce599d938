"""What people look at: the console, the report, the data that they draw, and exports."""
