"""The two sequential tests: is the stream exchangeable, and is coverage being harmed."""
