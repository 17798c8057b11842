{{- $worker := merge (dict "component" "worker" "pod" .Values.worker) (pick . "Values" "Release" "Chart") -}}
{{- $_ := required "set settings.kafka" .Values.settings.kafka -}}
{{- $_ := required "set settings.redis, or secrets.env with ASPECTSTREAM_REDIS" (or .Values.settings.redis .Values.secrets.env) -}}
{{- if ne (eq .Values.mode "remote") (not (empty .Values.settings.server)) }}
  {{- fail "mode: remote and settings.server need each other" }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "aspectstream.metadata" $worker | nindent 2 }}
data: {{- include "aspectstream.config" $worker | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "aspectstream.metadata" $worker | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.worker.replicas }}
  {{- end }}
  {{- include "aspectstream.deployment" $worker | nindent 2 }}
  template:
    {{- include "aspectstream.workerPod" $worker | nindent 4 }}
          args: [run]
          ports:
            - {name: http, containerPort: {{ .Values.http.port }}}
          {{- $probes := dict "live" "/health/live" "ready" "/health/ready" "startupSeconds" .Values.startupSeconds }}
          {{- include "aspectstream.probes" $probes | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "aspectstream.metadata" $worker | nindent 2 }}
spec:
  selector: {{- include "aspectstream.selector" $worker | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.http.port }}, targetPort: http}
