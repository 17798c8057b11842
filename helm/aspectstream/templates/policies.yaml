{{- $root := pick . "Values" "Release" "Chart" -}}
{{- $parts := dict -}}
{{- range list "worker" "pool" "replay" }}{{ $_ := set $parts . (merge (dict "component" .) $root) }}{{ end -}}
{{- $present := dict "worker" true "pool" (eq .Values.mode "pool") "replay" .Values.replay.name -}}
{{- $network := .Values.networkPolicy -}}

{{- range $component, $part := $parts }}
{{- if and (get $present $component) $.Values.disruptionBudget.enabled (ne $component "replay") }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "aspectstream.metadata" $part | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "aspectstream.selector" $part | nindent 6 }}
  maxUnavailable: {{ $.Values.disruptionBudget.maxUnavailable }}
  # During an outage no worker is ready, and that must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
{{- end }}

{{- if and (get $present $component) $network.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "aspectstream.metadata" $part | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "aspectstream.selector" $part | nindent 6 }}
  policyTypes: [Ingress{{ if $network.egress }}, Egress{{ end }}]
  {{- /* A rule with an empty `from` would admit everyone. */}}
  {{- if and (eq $component "worker") $network.from }}
  ingress:
    - ports: [{port: http}]
      from: {{- toYaml $network.from | nindent 8 }}
  {{- else if eq $component "pool" }}
  ingress:
    - ports: [{port: http}]
      from:
        {{- range list $parts.worker $parts.replay }}
        - podSelector:
            matchLabels: {{- include "aspectstream.selector" . | nindent 14 }}
        {{- end }}
  {{- end }}
  {{- with $network.egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - ports: [{port: 8000}]
      to:
        - podSelector:
            matchLabels: {{- include "aspectstream.selector" $parts.pool | nindent 14 }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
