image:
  repository: registry.example/aspectstream
  pullSecrets: [registry]
settings:
  kafka: kafka-1:9093,kafka-2:9093
  kafka_ca: /secrets/ca.pem
  output_topic: shoes
  domain: shoes.yaml
  cache_size: 2000000
  drain_seconds: 90.5
  window_minutes: [15, 60]
  create_topics: false
  fields: {text: review.body}
files:
  shoes.yaml: "name: shoes\n"
secrets: {env: shop, files: certificates}
cache: {claim: models}
worker:
  env: {HF_HUB_OFFLINE: "1"}
  podAnnotations: {team: reviews}
  nodeSelector: {pool: inference}
  tolerations: [{key: nvidia.com/gpu, operator: Exists}]
  runtimeClassName: nvidia
pool:
  arguments: {tensor-parallel-size: 2, enable-prefix-caching: false, language-model-only: null}
networkPolicy:
  egress: [{ports: [{port: 9093}, {port: 6379}]}]
serviceMonitor: {enabled: true, labels: {release: prometheus}}
autoscaling: {enabled: true, authentication: kafka}
replay:
  name: december
  since: "2026-12-01"
  fromOffset: 0
  toOffset: 30000000
  parallelism: 2
  settings: {strategy: single, drain_seconds: 0}
