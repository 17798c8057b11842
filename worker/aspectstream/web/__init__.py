"""Health, metrics, and the dashboard with its API."""
