"""One file per test framework. Each starts a worker that speaks plugin/channel.py's protocol."""
