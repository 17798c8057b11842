# gpu, cpu: each worker runs the model itself.
# pool: light workers share the `vllm serve` pods of this chart.
# remote: light workers use your own server, at settings.server.
mode: gpu

image:
  # Required: where you have pushed the images of docker/Dockerfile.
  repository: ""
  # By default VERSION-gpu, VERSION-cpu or VERSION-remote.
  tag: ""
  pullSecrets: []

# aspectstream.toml, with underscores in its names. `kafka` is required.
settings: {}

# Files beside aspectstream.toml, such as a domain: --set-file 'files.shoes\.yaml=shoes.yaml'
files: {}

secrets:
  # An existing Secret whose keys become variables, such as ASPECTSTREAM_REDIS and HF_TOKEN.
  env: ""
  # An existing Secret whose keys become files in /secrets, such as certificates.
  files: ""

http:
  # "::" on an IPv6 cluster.
  host: 0.0.0.0
  port: 8377

cache:
  # An existing claim for models, which every pod mounts. Without one, each new pod downloads.
  claim: ""

# How long a pod may take to download and load its model, before it is restarted.
startupSeconds: 1800
sharedMemory: 2Gi

worker:
  replicas: 1
  # By the image's variant: the pool mode uses `remote`.
  resources:
    gpu:
      requests: {cpu: 4, memory: 32Gi}
      limits: {nvidia.com/gpu: 1}
    cpu:
      requests: {cpu: 4, memory: 8Gi}
    remote:
      requests: {cpu: 1, memory: 2Gi}
  env: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  runtimeClassName: ""

pool:
  image: vllm/vllm-openai:v0.36.0
  replicas: 1
  # If settings.model is the folder of a tuned adapter: the model that it was tuned on.
  base: ""
  # For `vllm serve`. Add any; false gives --no-NAME, and null removes one.
  arguments:
    enable-prefix-caching: true
    enable-prompt-tokens-details: true
    generation-config: vllm
    language-model-only: true
    max-model-len: 8192
    max-num-seqs: 256
    structured-outputs-config: {backend: xgrammar}
  resources:
    requests: {cpu: 4, memory: 32Gi}
    limits: {nvidia.com/gpu: 1}
  env: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  runtimeClassName: ""

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

disruptionBudget:
  enabled: true
  maxUnavailable: 1

networkPolicy:
  enabled: true
  # Who may reach the dashboard and the metrics: this namespace. Add Prometheus's and your proxy's.
  from:
    - podSelector: {}
  # With any rules here, pods reach only DNS, the pool, and what the rules allow.
  egress: []

serviceMonitor:
  enabled: false
  labels: {}

# KEDA, on the consumer group's lag.
autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 6
  lagPerWorker: 500
  # An existing TriggerAuthentication, for a Kafka with TLS or a login.
  authentication: ""

replay:
  # Setting it starts a Job, which writes to OUTPUT_TOPIC.replay-NAME.
  name: ""
  since: ""
  until: ""
  fromOffset: null
  toOffset: null
  parallelism: 1
  # What differs from the workers' settings, such as the model.
  settings: {}
