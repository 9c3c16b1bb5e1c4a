#pragma once

#include "test/unit/wire.hpp"

// An object of each kind with every field that is decoded, for the codec tests and as seeds for fuzzing.
namespace claimkeeper::test::wire {

inline Part claim_volume(const std::string& claim) {
  return message("", 1,
                 {text("name", 1, "data"),
                  message("", 2, {message("persistentVolumeClaim", 10, {text("claimName", 1, claim)})})});
}

inline Part pod_template(unsigned number) {
  return message("template", number, {message("spec", 2, {repeated("volumes", {claim_volume("shared")})})});
}

inline Parts sample(std::string_view kind) {
  if (kind == "Pod") {
    const Part scratch =
        message("", 1, {text("name", 1, "scratch"), message("", 2, {message("ephemeral", 29, {})})});
    const auto ended = [](unsigned number, Duration at) {
      return message("", number,
                     {message("state", 2, {message("terminated", 3, {instant("finishedAt", 6, at)})})});
    };
    const Part owner = message("", 13,
                               {text("kind", 1, "Job"), text("name", 3, "backup"), text("uid", 4, "job"),
                                text("apiVersion", 5, "batch/v1"), yes("controller", 6)});
    return {metadata("db", "web-0",
                     {instant("creationTimestamp", 8, 100s), instant("deletionTimestamp", 9, 900s),
                      entries("labels", 11, {{"app", "web"}}),
                      entries("annotations", 12, {{"claimkeeper.io/keep", R"(}]"{[\)"}, {"other", "x"}}),
                      repeated("ownerReferences", {owner}),
                      repeated("finalizers", {text("", 14, "a"), text("", 14, "b")})}),
            message("spec", 2,
                    {repeated("volumes", {claim_volume("data-web-0"), scratch}), text("nodeName", 10, "n1"),
                     integer("priority", 25, -5)}),
            message("status", 3,
                    {text("phase", 1, "Failed"),
                     repeated("conditions", {message("", 2, {instant("lastTransitionTime", 4, 500s)})}),
                     text("reason", 4, "Evicted"), text("hostIP", 5, "10.0.0.4"),
                     repeated("containerStatuses", {ended(8, 400s), ended(8, 300s)}),
                     repeated("initContainerStatuses", {ended(10, 200s)})})};
  }
  if (kind == "PersistentVolumeClaim") {
    return {
        metadata("db", "data-web-0"),
        message("spec", 2,
                {message("resources", 2, {storage("requests", 2, "1G")}), text("volumeName", 3, "pv-1"),
                 text("storageClassName", 5, "local"),
                 message("dataSource", 7, {text("kind", 2, "PersistentVolumeClaim"), text("name", 3, "a")})}),
        message("status", 3, {text("phase", 1, "Bound"), storage("capacity", 3, "1Gi")})};
  }
  if (kind == "StatefulSet") {
    const Part claim = message("", 4, {message("metadata", 1, {text("name", 1, "data")})});
    return {metadata("db", "web"),
            message("spec", 2,
                    {integer("replicas", 1, 0),
                     message("selector", 2, {entries("matchLabels", 1, {{"app", "web"}})}), pod_template(3),
                     repeated("volumeClaimTemplates", {claim}),
                     message("persistentVolumeClaimRetentionPolicy", 10, {text("whenScaled", 2, "Delete")}),
                     message("ordinals", 11, {integer("start", 1, 5)})})};
  }
  if (kind == "PersistentVolume") {
    const Part host = message("", 1,
                              {text("key", 1, "kubernetes.io/hostname"), text("operator", 2, "In"),
                               repeated("values", {text("", 3, "n1")})});
    const Part terms =
        repeated("nodeSelectorTerms", {message("", 1, {repeated("matchExpressions", {host})})});
    return {metadata("", "pv-1"),
            message("spec", 2,
                    {storage("capacity", 1, "1Gi"),
                     message("", 2, {message("nfs", 5, {text("server", 1, "nas"), text("path", 2, "/a")})}),
                     repeated("accessModes", {text("", 3, "ReadWriteOnce")}),
                     message("claimRef", 4,
                             {text("namespace", 2, "db"), text("name", 3, "data"), text("uid", 4, "claim")}),
                     text("persistentVolumeReclaimPolicy", 5, "Delete"), text("storageClassName", 6, "local"),
                     text("volumeMode", 8, "Block"),
                     message("nodeAffinity", 9, {message("required", 1, {terms})})}),
            message("status", 3, {text("phase", 1, "Released"), instant("lastPhaseTransitionTime", 4, 60s)})};
  }
  if (kind == "StorageClass") {
    return {metadata("", "local"),
            text("provisioner", 2, "openebs.io/local"),
            entries("parameters", 3, {{"sts-pvc-selector", "marked"}}),
            text("reclaimPolicy", 4, "Retain"),
            yes("allowVolumeExpansion", 6),
            text("volumeBindingMode", 7, "WaitForFirstConsumer")};
  }
  if (kind == "Lease") {
    return {metadata("db", "claimkeeper", {entries("annotations", 12, {{"other", "x"}})}),
            message("spec", 2,
                    {text("holderIdentity", 1, "me"), integer("leaseDurationSeconds", 2, 15),
                     instant("acquireTime", 3, 1s), instant("renewTime", 4, 2000001us),
                     integer("leaseTransitions", 5, 3)})};
  }
  if (kind == "VolumeAttachment") {
    return {
        metadata("", "attachment"),
        message("spec", 2,
                {message("source", 2, {text("persistentVolumeName", 1, "pv-1")}), text("nodeName", 3, "n1")}),
        message("status", 3, {yes("attached", 1), message("attachError", 3, {})})};
  }
  if (kind == "VolumeSnapshot") {
    return {metadata("db", "nightly"),
            message("spec", 2, {message("source", 1, {text("persistentVolumeClaimName", 1, "shared")})})};
  }
  if (kind == "Job") {
    const Part complete = message("", 1, {text("type", 1, "Complete"), text("status", 2, "True")});
    return {metadata("db", "backup"), message("spec", 2, {pod_template(6)}),
            message("status", 3, {repeated("conditions", {complete})})};
  }
  if (kind == "CronJob") {
    return {metadata("db", "backup"),
            message("spec", 2, {message("jobTemplate", 5, {message("spec", 2, {pod_template(6)})})})};
  }
  if (kind == "Deployment") return {metadata("db", "api"), message("spec", 2, {pod_template(3)})};
  if (kind == "DaemonSet") return {metadata("db", "agent"), message("spec", 2, {pod_template(2)})};
  return {metadata("", "n1", {entries("labels", 11, {{"kubernetes.io/hostname", "host-1"}})})};
}

}  // namespace claimkeeper::test::wire
