"""What the console and the report draw, as JSON of a bounded size. Times are milliseconds since 1970."""
