"""Finds where a scan was taken among the stored ones, and how the places must move to agree."""
