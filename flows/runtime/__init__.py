"""Declaring a flow, submitting its tasks, and following its run."""
