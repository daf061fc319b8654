"""The project's network: its inputs, its layers, its weights files and the agent that plays it."""
