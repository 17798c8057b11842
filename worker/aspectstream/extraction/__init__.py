"""Multi-view prompting. Nothing here knows Kafka, Redis or vLLM."""
