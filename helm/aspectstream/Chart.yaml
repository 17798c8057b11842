apiVersion: v2
name: aspectstream
description: Live aspect-based sentiment for e-commerce reviews, from Kafka through vLLM
type: application
version: 0.3.0
appVersion: "0.3.0"
kubeVersion: ">=1.31.0-0"
