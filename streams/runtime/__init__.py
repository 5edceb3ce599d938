"""What runs a stage on stored rows under either engine: lanes, intake, replay, routing, jobs and expiry."""
