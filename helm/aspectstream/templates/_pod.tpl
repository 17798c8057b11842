{{/* What all pods share. `pod` is .Values.worker or .Values.pool. */}}
{{- define "aspectstream.pod" -}}
# A Service named vllm or aspectstream-kafka would set VLLM_PORT or ASPECTSTREAM_KAFKA_PORT.
enableServiceLinks: false
automountServiceAccountToken: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $name, $value := pick .pod "nodeSelector" "tolerations" "affinity" "runtimeClassName" }}
{{- if $value }}
{{ dict $name $value | toYaml }}
{{- end }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
volumes:
  - name: cache
    {{- with .Values.cache.claim }}
    persistentVolumeClaim: {claimName: {{ quote . }}}
    {{- else }}
    emptyDir: {}
    {{- end }}
  - name: tmp
    emptyDir: {}
  - name: shm
    emptyDir: {medium: Memory, sizeLimit: {{ .Values.sharedMemory }}}
  - name: config
    configMap: {name: {{ include "aspectstream.name" . }}}
  {{- if ne .component "pool" }}
  {{- with .Values.secrets.files }}
  - name: secrets
    secret: {secretName: {{ quote . }}, defaultMode: 288}
  {{- end }}
  {{- end }}
{{- end }}

{{/* What all containers share. It ends inside `env`, so that a caller can add to that. */}}
{{- define "aspectstream.container" -}}
name: {{ .component }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: cache, mountPath: /cache}
  - {name: tmp, mountPath: /tmp}
  - {name: shm, mountPath: /dev/shm}
  - {name: config, mountPath: /etc/aspectstream, readOnly: true}
  {{- if and .Values.secrets.files (ne .component "pool") }}
  - {name: secrets, mountPath: /secrets, readOnly: true}
  {{- end }}
env:
  {{- /* All caches lie under HOME. PyTorch needs USER when its uid has no passwd entry. */}}
  {{- $own := dict "HOME" "/cache" "USER" "aspectstream" "VLLM_NO_USAGE_STATS" "1" }}
  {{- range $name, $value := mergeOverwrite $own .pod.env }}
  - {name: {{ quote $name }}, value: {{ quote $value }}}
  {{- end }}
{{- end }}

{{/* The pod of a worker or a replay. It ends inside the container. */}}
{{- define "aspectstream.workerPod" -}}
{{- $variant := eq .Values.mode "pool" | ternary "remote" .Values.mode -}}
{{- $tag := .Values.image.tag | default (printf "%s-%s" .Chart.AppVersion $variant) -}}
{{- $settings := .Values.settings -}}
{{- if eq .component "replay" }}{{ $settings = mergeOverwrite (deepCopy $settings) .Values.replay.settings }}{{ end -}}
metadata:
  labels: {{- include "aspectstream.labels" . | nindent 4 }}
  annotations:
    checksum/config: {{ include "aspectstream.config" . | sha256sum | quote }}
    {{- with .pod.podAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- include "aspectstream.pod" . | nindent 2 }}
  restartPolicy: {{ eq .component "replay" | ternary "Never" "Always" }}
  # After the drain, a worker still commits, publishes its totals and stops its engine.
  terminationGracePeriodSeconds: {{ dig "drain_seconds" 15 $settings | ceil | add 45 }}
  containers:
    - {{ include "aspectstream.container" . | indent 6 | trim }}
        - {name: ASPECTSTREAM_HTTP_HOST, value: {{ quote .Values.http.host }}}
        - {name: ASPECTSTREAM_HTTP_PORT, value: {{ quote .Values.http.port }}}
        {{- if and (eq $variant "cpu") (not .pod.env.OMP_NUM_THREADS) }}
        # Otherwise the engine starts a thread for each of the node's cores.
        - name: OMP_NUM_THREADS
          valueFrom: {resourceFieldRef: {resource: requests.cpu}}
        {{- end }}
      {{- with .Values.secrets.env }}
      envFrom:
        - secretRef: {name: {{ quote . }}}
      {{- end }}
      image: "{{ required "set image.repository" .Values.image.repository }}:{{ $tag }}"
      resources: {{- get .pod.resources $variant | default dict | toYaml | nindent 8 }}
      workingDir: /etc/aspectstream
      command: [aspectstream]
{{- end }}

{{- define "aspectstream.deployment" -}}
selector:
  matchLabels: {{- include "aspectstream.selector" . | nindent 4 }}
progressDeadlineSeconds: {{ add .Values.startupSeconds 600 }}
{{- if or (eq .component "pool") (eq .Values.mode "gpu") }}
# An extra pod would wait for ever on a cluster with no spare GPU.
strategy:
  rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
{{- end }}
{{- end }}

{{/* Takes `live` and `ready` paths. Loading a model can block the event loop for minutes, so
liveness only begins once the pod has been ready. */}}
{{- define "aspectstream.probes" -}}
startupProbe:
  httpGet: {path: {{ .ready }}, port: http}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: {{ div (add .startupSeconds 9) 10 }}
livenessProbe:
  httpGet: {path: {{ .live }}, port: http}
  periodSeconds: 20
  timeoutSeconds: 10
  failureThreshold: 6
readinessProbe:
  httpGet: {path: {{ .ready }}, port: http}
  periodSeconds: 10
  timeoutSeconds: 5
{{- end }}
