{{- $typeKey := "claimkeeper.io/performance-type" }}
{{- $defaults := dict "reclaimPolicy" "Delete" "volumeBindingMode" "WaitForFirstConsumer" "allowVolumeExpansion" true }}
{{- $servedBy := dict }}
{{- $names := list }}
{{- range $key, $entry := get .Values.disks.classes .Values.disks.provider | default dict }}
{{- if $entry }}
{{- $name := $entry.name | default (printf "%s-%s" (include "claimkeeper.fullname" $) $key) }}
{{- $names = append $names $name }}
{{- range $entry.types }}
{{- if hasKey $servedBy . }}
{{- fail (printf "disks.classes: %s and %s both serve the type %s; take it out of one's types" (get $servedBy .) $name .) }}
{{- end }}
{{- $_ := set $servedBy . $name }}
{{- end }}

{{- $class := deepCopy $defaults }}
{{- range $field, $value := omit $entry "name" "types" "annotations" "parameters" }}
{{- $_ := set $class $field $value }}
{{- end }}
{{- /* A class's parameters are strings, but --set and YAML make numbers and booleans. */}}
{{- $parameters := dict }}
{{- range $parameter, $value := $entry.parameters }}
{{- if not (kindIs "invalid" $value) }}
{{- $_ := set $parameters $parameter (kindIs "string" $value | ternary $value (toJson $value)) }}
{{- end }}
{{- end }}
{{- with $parameters }}{{ $_ := set $class "parameters" . }}{{ end }}

{{- with $live := lookup "storage.k8s.io/v1" "StorageClass" "" $name }}
{{- range list "provisioner" "parameters" "reclaimPolicy" "volumeBindingMode" }}
{{- if not (deepEqual (get $live .) (get $class .)) }}
{{- fail (printf "Kubernetes cannot change the %s of StorageClass %s. Run `kubectl delete storageclass %s`, which leaves its volumes alone, and try again" . $name $name) }}
{{- end }}
{{- end }}
{{- end }}

{{- $annotations := merge (dict $typeKey (join "," $entry.types) "helm.sh/resource-policy" "keep") ($entry.annotations | default dict) }}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
{{ include "claimkeeper.metadata" (dict "root" $ "clusterScoped" true "name" $name "annotations" $annotations) }}
{{ toYaml $class }}
{{- end }}
{{- end }}

{{- /* Classes outlive the values that made them, and a type that two classes serve gets no disks. */}}
{{- if $servedBy }}
{{- range $live := (lookup "storage.k8s.io/v1" "StorageClass" "" "").items }}
{{- range dig "metadata" "annotations" $typeKey "" $live | nospace | lower | splitList "," }}
{{- if and (hasKey $servedBy .) (not (has $live.metadata.name $names)) }}
{{- fail (printf "StorageClass %s already serves the type %s. Run `kubectl annotate storageclass %s %s-`, or take the type out of disks.classes" $live.metadata.name . $live.metadata.name $typeKey) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
