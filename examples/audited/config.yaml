# yaml-language-server: $schema=../../contracts/config.schema.json
apiVersion: harnest.dev/v1alpha1
kind: Agent
metadata:
  name: audited
  displayName: Audited helper
spec:
  entrypoint: agent:root_agent
  framework:
    name: adk  # adk or langgraph
  interfaces:
    cli: true
