{{- if eq .Values.mode "pool" }}
{{- $pool := merge (dict "component" "pool" "pod" .Values.pool) (pick . "Values" "Release" "Chart") -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "aspectstream.metadata" $pool | nindent 2 }}
data: {{- (.Files.Glob "vllm-logging.json").AsConfig | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "aspectstream.metadata" $pool | nindent 2 }}
spec:
  replicas: {{ .Values.pool.replicas }}
  {{- include "aspectstream.deployment" $pool | nindent 2 }}
  template:
    metadata:
      labels: {{- include "aspectstream.labels" $pool | nindent 8 }}
      annotations: {{- toYaml .Values.pool.podAnnotations | nindent 8 }}
    spec:
      {{- include "aspectstream.pod" $pool | nindent 6 }}
      containers:
        - {{ include "aspectstream.container" $pool | indent 10 | trim }}
            # On a crash vLLM would log the running requests, whose grammars hold reviews' words.
            - {name: VLLM_LOGGING_CONFIG_PATH, value: /etc/aspectstream/vllm-logging.json}
            {{- with .Values.secrets.env }}
            - name: VLLM_API_KEY
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: ASPECTSTREAM_SERVER_KEY, optional: true}
            - name: HF_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: HF_TOKEN, optional: true}
            {{- end }}
          image: {{ quote .Values.pool.image }}
          resources: {{- toYaml .Values.pool.resources | nindent 12 }}
          workingDir: /cache
          command: [vllm, serve]
          args:
            - {{ .Values.pool.base | default (include "aspectstream.poolModel" .) | quote }}
            - "--host={{ .Values.http.host }}"
            - --port=8000
            {{- if .Values.pool.base }}
            - --enable-lora
            - "--lora-modules={{ .Values.settings.model }}={{ .Values.settings.model }}"
            {{- end }}
            {{- range $name, $value := .Values.pool.arguments }}
            {{- if kindIs "bool" $value }}
            - --{{ ternary "" "no-" $value }}{{ $name }}
            {{- else if not (kindIs "invalid" $value) }}
            - {{ kindIs "string" $value | ternary $value (toJson $value) | printf "--%s=%s" $name | quote }}
            {{- end }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8000}
          {{- $probes := dict "live" "/health" "ready" "/health" "startupSeconds" .Values.startupSeconds }}
          {{- include "aspectstream.probes" $probes | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "aspectstream.metadata" $pool | nindent 2 }}
spec:
  selector: {{- include "aspectstream.selector" $pool | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
{{- end }}
