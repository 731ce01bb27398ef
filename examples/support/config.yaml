# yaml-language-server: $schema=../../contracts/config.schema.json
apiVersion: harnest.dev/v1alpha1
kind: Agent
metadata:
  name: support
  displayName: Support
spec:
  entrypoint: agent:root_agent
  framework:
    name: adk  # adk or langgraph
  interfaces:
    cli: true
server:
  # Callers log in with the keys in HARNEST_API_KEYS. To take your identity provider's tokens too:
  # login: {issuer: https://id.example.com, audience: support}
  limits:
    perUser: {turnsPerMinute: 20, concurrentTurns: 2, tokensPerDay: 500000}
    perAgent: {tokensPerDay: 50000000}
