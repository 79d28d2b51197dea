"""The decision service: storage, access and HTTP round the engine. It holds no fairness logic."""
