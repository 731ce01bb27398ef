"""The model port that agents, judges, simulated users and assistants share."""
