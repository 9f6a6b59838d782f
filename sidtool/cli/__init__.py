"""The commands: each module parses, calls one step and prints."""
