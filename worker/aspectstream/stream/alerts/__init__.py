"""Notices when a category's negative share rises, and says so once."""
