"""Real servers, stand-ins and trials that the tests and the benchmarks share."""
