# yaml-language-server: $schema=../../contracts/config.schema.json
apiVersion: harnest.dev/v1alpha1
kind: Agent
metadata:
  name: expenses
  displayName: Expenses
spec:
  entrypoint: agent:root_agent
  framework:
    name: langgraph  # adk or langgraph
  interfaces:
    cli: true
