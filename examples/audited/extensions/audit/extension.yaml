apiVersion: harnest.dev/v1alpha1
kind: Extension
metadata:
  name: audit
  version: 1.0.0
runtime:
  entrypoint: extension:extension
contributes:
  lifecycle: [lifecycle/]
  tools: [tools/]
capabilities:
  - content.tools
  - lifecycle.tool
