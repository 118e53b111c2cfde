"""Stored models and jobs, on each store."""
